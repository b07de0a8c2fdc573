"""A Slack workspace on loopback: what people do, and the Socket Mode envelopes that it causes."""

import html
from contextlib import suppress

from aiohttp import web

from channels.messages import Chat
from channels.slack.channel import SlackChannel
from channels.slack.emoji import code_of
from channels.slack.spec import SlackKeys
from tests.fakes.slack_api import APP_TOKEN, BOT_ID, BOT_TOKEN, BOT_USER, TEAM, SlackApi


class FakeSlack(SlackApi):
    """Nothing is queued while the bot is away, and nothing is sent again by itself: only history remains."""

    def __init__(self):
        super().__init__()
        self.unacknowledged = set()
        self.answers = []  # texts that came with an acknowledgement
        self.connections = 0
        self._socket = None
        self._newest = None

    def routes(self):
        return [*super().routes(), web.get("/link", self._link)]

    def settings(self):
        return {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_url": f"{self.url}/api/"}

    def channel(self, **options):
        return SlackChannel(SlackKeys(**self.settings() | options))

    def user_id(self, person):
        return f"U{person}"

    def dm(self, person=1):
        return Chat("slack", f"D{person}")

    def group(self, number=1):
        return Chat("slack", f"C{number}")

    async def thread(self, group, root=None):
        return Chat("slack", group.id, root or self.record(group, user="U9", text="A topic")["ts"])

    async def say(self, chat, text, *, person=None, mention=False, reply_to=None, files=(), bot=False):
        fields = {"bot_id": "B2", "bot_profile": {"name": "Other bot"}} if bot else {}
        if files:
            fields |= {"subtype": "file_share", "files": [self.host_file(file) for file in files]}
        markup = f"<@{BOT_USER}> " * mention + html.escape(text, quote=False)
        return await self.write(chat, markup, person=person, **fields)

    async def write(self, chat, markup, *, person=None, **fields):
        """Like `say`, with Slack's own markup and any fields of a message."""
        message = self.record(chat, user=self._author(chat, person), text=markup, **fields)
        await self.announce(chat.id, message)
        if f"<@{BOT_USER}>" in markup and chat.id[0] != "D":
            await self.announce_mention(chat.id, message)
        return message["ts"]

    async def announce_mention(self, channel, message):
        """The message's twin, with the least that Slack is known to put in it."""
        twin = {name: value for name, value in message.items() if name not in ("parent_user_id", "subtype", "files")}
        await self.emit({**twin, "type": "app_mention", "channel": channel})

    async def edit(self, chat, message_id, text):
        edited = {"user": self.messages[chat.id][message_id]["user"], "ts": self.timestamp()[:-6] + "000000"}
        await self.change(chat, message_id, text=html.escape(text, quote=False), edited=edited)

    async def change(self, chat, message_id, **fields):
        message = self.messages[chat.id][message_id]
        previous = dict(message)
        message.update(fields)
        await self.announce(chat.id, {"subtype": "message_changed", "message": message, "previous_message": previous})

    async def react(self, chat, message_id, emoji, *, person=1, added=True):
        item = {"type": "message", "channel": chat.id, "ts": message_id}  # with no word of its thread
        kind = "reaction_added" if added else "reaction_removed"
        await self.emit({"type": kind, "user": self.user_id(person), "reaction": code_of(emoji) or emoji, "item": item})

    async def delete(self, chat, message_id):
        self.posts[chat][:] = [post for post in self.posts[chat] if post.id != message_id]
        if "latest_reply" in self.messages[chat.id][message_id]:
            await self.change(chat, message_id, subtype="tombstone", user="USLACKBOT", text="This message was deleted.")
        else:
            gone = self.messages[chat.id].pop(message_id)
            await self.announce(
                chat.id, {"subtype": "message_deleted", "deleted_ts": message_id, "previous_message": gone}
            )

    async def command(self, chat, name, arguments="", *, person=None, slash="/chatbridge"):
        assert not chat.thread, "Slack has no slash commands in threads"
        payload = {
            "command": slash,
            "text": html.escape(f"{name} {arguments}".strip(), quote=False),
            "team_id": TEAM,
            "channel_id": chat.id,
            "user_id": self._author(chat, person),
            "trigger_id": f"{self.timestamp()}.cafe",
        }
        await self.envelope("slash_commands", payload)

    async def press(self, chat, post, label, *, person=None):
        action = {"type": "button", "action_id": "x1", "block_id": "y1", "value": post.buttons[label]}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": self._author(chat, person)},
            "channel": {"id": chat.id},
            "message": self.messages[chat.id][post.id],
            "actions": [{**action, "action_ts": self.timestamp()}],
        }
        await self.envelope("interactive", payload)

    async def redeliver(self):
        await self.envelope(*self._newest)

    async def disconnect(self, reason=None):
        """With a reason, Slack announces it, and the bot is to hang up."""
        socket, self._socket = self._socket, None
        self.listening.clear()
        await (socket.send_json({"type": "disconnect", "reason": reason}) if reason else socket.close())

    async def announce(self, channel, event):
        where = {"channel": channel, "channel_type": "im" if channel[0] == "D" else "channel"}
        await self.emit({"type": "message", "ts": self.timestamp(), **event, **where})

    async def emit(self, event):
        payload = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{self.timestamp()}", "event": event}
        said = event.get("message", event)
        await self.envelope("events_api", payload, said.get("user") != BOT_USER and said.get("bot_id") != BOT_ID)

    async def envelope(self, kind, payload, from_person=True):
        if from_person:
            self._newest = kind, payload
        if self._socket is not None:
            envelope_id = self.timestamp()
            self.unacknowledged.add(envelope_id)
            with suppress(ConnectionError):
                await self._socket.send_json({"type": kind, "envelope_id": envelope_id, "payload": payload})

    async def send_frame(self, text):
        await self._socket.send_str(text)

    async def _link(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": 1})
        self._socket = socket
        self.connections += 1
        self.listening.set()
        try:
            async for frame in socket:
                acknowledgement = frame.json()
                self.unacknowledged.remove(acknowledgement["envelope_id"])
                if "payload" in acknowledgement:
                    self.answers.append(acknowledgement["payload"]["text"])
        finally:
            if self._socket is socket:
                self._socket = None
                self.listening.clear()
        return socket

    def _author(self, chat, person):
        return self.user_id(person or (chat.id[1:] if chat.id[0] == "D" else 1))

    def host_file(self, file):
        """Returns it as a message describes it."""
        file_id = f"F{len(self.files)}"
        self.files[file_id] = file
        return self.describe_file(file_id, file)
