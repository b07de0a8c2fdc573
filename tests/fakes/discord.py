"""Discord on loopback: one server, its people, and what they can do."""

import time
from collections import defaultdict
from datetime import UTC, datetime

from aiohttp import web

from channels.discord.channel import DiscordChannel
from channels.discord.spec import DiscordKeys
from channels.messages import Chat
from chatbridge_testkit.platform import FakePlatform
from tests.fakes.discord_gateway import Gateway
from tests.fakes.discord_webhooks import FullRest

EPOCH = 1_420_070_400
USERS, DMS, GROUPS = (digit * 10**17 for digit in (3, 4, 5))
TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
EVERY_PERMISSION = (1 << 51) - 1 - 8  # but that of an administrator
WITHHELD = {"content": "", "attachments": [], "embeds": [], "components": [], "poll": None, "message_snapshots": []}
REPLY, THREAD_STARTER = 19, 21


class FakeDiscord(FakePlatform):
    name = "discord"
    has_voice_notes = True
    token = "MTAwMDAwMDAwMDAwMDAwMDAx.loopbk.not-a-real_token-at-all-000"
    application_id = "100000000000000002"
    server_id = "200000000000000000"
    bot_role, staff_role = "200000000000000001", "200000000000000002"

    def __init__(self):
        super().__init__()
        self.bot = {"id": "100000000000000001", "username": "Bridge", "global_name": None, "bot": True}
        self.gateway, self.rest = Gateway(self), FullRest(self)
        self.chats = {}  # channel id -> chat
        self.history = defaultdict(dict)  # chat -> message id -> the message as REST gives it
        self.roles = defaultdict(list)  # user id -> role ids
        self.nicknames = {}
        self.departed = set()  # ids of people who have left the server
        self.archived, self.locked, self.private_threads = set(), set(), set()
        self.server_available = True
        self.interactions, self.responses, self.follow_ups = {}, {}, {}  # all by the interaction's id
        self.app_permissions = EVERY_PERMISSION  # as an interaction tells them
        self.forums, self.titles = set(), {}
        self.own_threads = set()  # those that the bot opened
        self.signature = 0  # raise it to expire every attachment address given out so far
        self.clock_offset = 0  # seconds
        self.files = {}
        self._last_id = 0
        self._last_in = {}
        self._newest = None
        self.group()

    def routes(self):
        files = [web.get("/files/{id}", self._serve_file), web.get("/stickers/{id}.png", self._serve_sticker)]
        return [web.get("/socket", self.gateway.serve), *files, *self.rest.routes()]

    def settings(self):
        return {"token": self.token, "api_url": f"{self.url}/api/v10"}

    def channel(self, **options):
        return DiscordChannel(DiscordKeys(**self.settings() | options))

    def user_id(self, person):
        return str(USERS + person)

    def dm(self, person=1):
        return self._open(str(DMS + person))

    def group(self, number=1):
        return self._open(str(GROUPS + number))

    async def thread(self, group, root=None, title="A thread", private=False):
        chat = self._open(group.id, root or self._new_id())
        self.titles[chat] = title
        self.private_threads |= {chat} if private else set()
        await self.gateway.dispatch("THREAD_CREATE", self.describe(chat))
        if root:
            await self.say(chat, "", reply_to=root, type=THREAD_STARTER)
        return chat

    async def forum_post(self, forum, title, text, **options):
        """Its first message has the thread's id."""
        chat = await self.thread(forum, title=title)
        await self.say(chat, text, id=chat.thread, **options)
        return chat

    async def forward(self, chat, source, message_id, **options):
        original = self.history[source][message_id]
        snapshot = {key: value for key, value in original.items() if key not in ("id", "channel_id", "author")}
        reference = {"type": 1, "channel_id": original["channel_id"], "message_id": message_id}
        snapshots = [{"message": snapshot}]
        return await self.say(chat, "", message_reference=reference, message_snapshots=snapshots, **options)

    def media(self, name, data):
        """A picture or file of an embed or a component: the address that its author gave, and Discord's copy."""
        self.files[name] = data
        return {"url": f"{self.url}/chosen-by-author/{name}", "proxy_url": f"{self.url}/files/{name}"}

    async def say(self, chat, text, *, person=None, mention=False, reply_to=None, files=(), bot=False, **fields):
        """`fields` go into the message's payload as they are."""
        content = f"<@{self.bot['id']}> {text}" if mention else text
        message = self.record(chat, self._user(chat, person) | ({"bot": True} if bot else {}), content, reply_to)
        for file in files:
            self._attach(message, file)
        self.history[chat][fields.get("id", message["id"])] = self.history[chat].pop(message["id"])
        message |= fields
        self.archived.discard(chat)
        self._newest = ("MESSAGE_CREATE", self._as_event(chat, message))
        await self.redeliver()
        return message["id"]

    async def edit(self, chat, message_id, text):
        message = self.history[chat][message_id]
        message |= {"content": text, "edited_timestamp": datetime.now(UTC).isoformat()}
        await self.announce("MESSAGE_UPDATE", chat, message)
        return message

    async def unfurl(self, chat, message_id):
        message = self.history[chat][message_id]
        message["embeds"] = [{"type": "link", "url": "https://example.com"}]
        await self.announce("MESSAGE_UPDATE", chat, message)

    async def delete(self, chat, *message_ids):
        for message_id in message_ids:
            del self.history[chat][message_id]
        self.posts[chat][:] = [post for post in self.posts[chat] if post.id not in message_ids]
        if len(message_ids) == 1:
            await self.gateway.dispatch("MESSAGE_DELETE", self._where(chat) | {"id": message_ids[0]})
        else:
            await self.gateway.dispatch("MESSAGE_DELETE_BULK", self._where(chat) | {"ids": message_ids})

    async def react(self, chat, message_id, emoji, *, person=1, added=True):
        await self.announce_reaction(chat, message_id, emoji, self._user(chat, person), added)

    async def announce_reaction(self, chat, message_id, emoji, user, added):
        change = {"user_id": user["id"], "message_id": message_id, "emoji": {"id": None, "name": emoji}}
        change |= {"member": self.member(user["id"]) | {"user": user}} if added else {}
        await self.gateway.dispatch(f"MESSAGE_REACTION_{'ADD' if added else 'REMOVE'}", self._where(chat) | change)

    async def clear_reactions(self, chat, message_id):
        self.own_reactions.pop(message_id, None)
        await self.gateway.dispatch("MESSAGE_REACTION_REMOVE_ALL", self._where(chat) | {"message_id": message_id})

    async def command(self, chat, name, arguments="", *, person=None):
        options = {"options": [{"type": 3, "name": "arguments", "value": arguments}]} if arguments else {}
        return await self._interact(chat, person, type=2, data={"type": 1, "name": name, **options})

    async def press(self, chat, post, label, *, person=None):
        data = {"component_type": 2, "custom_id": post.buttons[label]}
        return await self._interact(chat, person, type=3, data=data, message=self.history[chat][post.id])

    async def redeliver(self):
        await self.gateway.dispatch(*self._newest)

    async def disconnect(self):
        await self.gateway.drop(resumable=False)

    def accepts(self, token):
        return token == self.token and not self.revoked

    def server(self):
        visible = [chat for chat in self.chats.values() if not _is_dm(chat) and chat not in self.archived]
        channels = [self.describe(chat) for chat in visible if not chat.thread]
        return {
            "id": self.server_id,
            "unavailable": False,
            "roles": [
                {"id": self.server_id, "name": "@everyone"},
                {"id": self.bot_role, "name": "Bridge", "managed": True, "tags": {"bot_id": self.bot["id"]}},
                {"id": self.staff_role, "name": "Staff"},
            ],
            "channels": [{key: value for key, value in each.items() if key != "guild_id"} for each in channels],
            "threads": [self.describe(chat) for chat in visible if chat.thread],
        }

    def describe(self, chat):
        channel = {"id": chat.thread or chat.id, "last_message_id": self._last_in.get(chat)}
        if _is_dm(chat):
            return channel | {"type": DM}
        channel |= {"guild_id": self.server_id, "name": self.titles.get(chat, f"room{int(chat.id) - GROUPS}")}
        if chat.thread:
            return channel | {
                "type": PRIVATE_THREAD if chat in self.private_threads else PUBLIC_THREAD,
                "parent_id": chat.id,
                "owner_id": self.bot["id"] if chat in self.own_threads else self.user_id(1),
            }
        return channel | {"type": FORUM if chat in self.forums else TEXT, "parent_id": "9"}  # its category

    def member(self, user_id):
        return {"roles": self.roles[user_id], "nick": self.nicknames.get(user_id)}

    def record(self, chat, author, content, reply_to=None):
        message = {
            "id": self._new_id(),
            "channel_id": chat.thread or chat.id,
            "type": REPLY if reply_to else 0,
            "author": author,
            "content": content,
            "edited_timestamp": None,
            "mentions": [self.bot] if f"<@{self.bot['id']}>" in content else [],
            "attachments": [],
        }
        if reply_to:
            message["message_reference"] = {"message_id": reply_to}
            message["referenced_message"] = self.history[chat].get(reply_to)
        self.history[chat][message["id"]] = message
        self._last_in[chat] = message["id"]
        return message

    async def announce(self, name, chat, message):
        await self.gateway.dispatch(name, self._as_event(chat, message))

    def signed(self, part):
        """As the bot is given it: with addresses that expire, and blank where that needs the content intent."""
        if isinstance(part, list):
            return [self.signed(each) for each in part]
        if not isinstance(part, dict):
            return part
        part = {key: self.signed(value) for key, value in part.items()}
        if "filename" in part:
            part["url"] = f"{self.url}/files/{part['id']}?hm={self.signature}"
        elif "proxy_url" in part:
            part["proxy_url"] += f"?hm={self.signature}"
        elif "mentions" in part and "author" in part and not self.gateway.shows_content:
            is_open = _is_dm(self.chats[part["channel_id"]]) or self.bot in (part["author"], *part["mentions"])
            part |= {} if is_open else WITHHELD
        return part

    def _as_event(self, chat, message):
        """The server and the member are told on the gateway only."""
        has_member = not _is_dm(chat) and "webhook_id" not in message
        member = {"member": self.member(message["author"]["id"])} if has_member else {}
        return self.signed(message) | self._where(chat) | member

    def _where(self, chat):
        return {"channel_id": chat.thread or chat.id} | ({} if _is_dm(chat) else {"guild_id": self.server_id})

    def _open(self, *ids):
        return self.chats.setdefault(ids[-1], Chat("discord", *ids))

    def _new_id(self):
        self._last_id = max(self._last_id + 1, int((time.time() + self.clock_offset - EPOCH) * 1000) << 22)
        return str(self._last_id)

    def _user(self, chat, person):
        person = person or (int(chat.id) - DMS if _is_dm(chat) else 1)
        return {"id": self.user_id(person), "username": f"person{person}", "global_name": f"Person{person}"}

    def _attach(self, message, file):
        file_id = self._new_id()
        self.files[file_id] = file.data
        if file.kind == "sticker":
            message.setdefault("sticker_items", []).append({"id": file_id, "name": file.name, "format_type": 1})
            return
        mime = f"{file.mime}; charset=utf-8" if file.mime.startswith("text/") else file.mime
        message["attachments"].append(
            {"id": file_id, "filename": file.name, "size": len(file.data), "content_type": mime}
        )

    async def _application(self, request):
        return {"id": self.application_id}

    async def _serve_file(self, request):
        is_signed = request.query["hm"] == str(self.signature) and "Authorization" not in request.headers
        if not (is_signed and request.match_info["id"] in self.files):
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self.files[request.match_info["id"]])

    async def _serve_sticker(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _interact(self, chat, person, **fields):
        user, interaction_id = self._user(chat, person), self._new_id()
        who = {"user": user} if _is_dm(chat) else {"member": self.member(user["id"]) | {"user": user}}
        facts = {"id": interaction_id, "token": f"secret-of-{interaction_id}", "locale": "es-ES"}
        facts |= {"application_id": self.application_id, "app_permissions": str(self.app_permissions)}
        facts["channel"] = self.describe(chat)
        self.interactions[interaction_id] = facts | self._where(chat) | who | fields
        self._newest = ("INTERACTION_CREATE", self.interactions[interaction_id])
        await self.redeliver()
        return interaction_id


def _is_dm(chat):
    return int(chat.id) < GROUPS
