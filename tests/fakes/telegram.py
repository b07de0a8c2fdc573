"""A loopback Telegram, and the people who use it."""

import itertools
import re
import time

from channels.messages import Chat
from channels.telegram.spec import TelegramKeys
from tests.fakes.telegram_api import BOT, CHANNEL, TOKEN, BotApi
from tests.fakes.telegram_rules import units

MENTION = f"@{BOT['username']}"


class FakeTelegram(BotApi):
    def __init__(self):
        super().__init__()
        self.update_ids = itertools.count(5000)
        self._newest = None
        self._reactions = {}  # by message and person

    def settings(self):
        return {"token": TOKEN, "api_url": self.url}

    def channel(self, **options):
        # Imported late: aiogram takes seconds to load, and a bot in another process does not need it here.
        from channels.telegram.channel import TelegramChannel

        return TelegramChannel(TelegramKeys(**self.settings() | options))

    def user_id(self, person):
        return str(1000 + person)

    def dm(self, person=1):
        return Chat("telegram", self.user_id(person))

    def group(self, number=1):
        return Chat("telegram", str(-1001000000000 - number))

    def push(self, kind, payload):
        self._newest = {"update_id": next(self.update_ids), kind: payload}
        self.enqueue(self._newest)

    def write(self, chat, *, person=None, bot=False, **content):
        """A person sends a message with any fields at all. Returns its id."""
        message = self.store(chat, self._user(chat, person) | {"is_bot": bot}, **content)
        self.push("message", dict(message))
        return str(message["message_id"])

    async def thread(self, group, root=None):
        # The bot opens it, which makes every later message in it look like a reply to the bot.
        opening = self.store(group, BOT, forum_topic_created={"name": "Topic", "icon_color": 0})
        topic = Chat("telegram", group.id, str(opening["message_id"]))
        self.topics.add(topic)
        return topic

    async def say(self, chat, text, *, person=None, mention=False, reply_to=None, files=(), bot=False):
        content = {}
        if replied := self.messages.get((chat.id, reply_to or chat.thread)):
            content["reply_to_message"] = {key: value for key, value in replied.items() if key != "reply_to_message"}
            if not chat.thread and int(chat.id) < 0:
                content["message_thread_id"] = replied.get("message_thread_id", replied["message_id"])
        if len(files) > 1:
            content["media_group_id"] = str(next(self._ids))
        words = _words(f"{MENTION} {text}".strip() if mention else text, captioned=bool(files))
        first, *rest = [self._media(file) for file in files] or [{}]
        ids = [self.write(chat, person=person, bot=bot, **content, **part) for part in (first | words, *rest)]
        return ids[0]

    async def forward(self, chat, text, *, author="Stranger", person=None):
        origin = {"type": "user", "date": 1, "sender_user": {"id": 999, "is_bot": False, "first_name": author}}
        return self.write(chat, person=person, forward_origin=origin, **_words(text, captioned=False))

    async def channel_post(self, group, text):
        """A channel's post appears in its discussion group. Replies to it are its comments."""
        self.discussions.add(group.id)
        origin = {"type": "channel", "date": 1, "chat": CHANNEL, "message_id": 1}
        return self.write(group, text=text, forward_origin=origin, sender_chat=CHANNEL, is_automatic_forward=True)

    async def edit(self, chat, message_id, text):
        message = self.messages[chat.id, message_id]
        message.pop("entities", None)
        message |= _words(text, captioned="text" not in message) | {"edit_date": int(time.time())}
        self.push("edited_message", dict(message))

    async def delete(self, chat, message_id):
        del self.messages[chat.id, message_id]

    async def react(self, chat, message_id, emoji, *, person=1, added=True):
        old, one = (
            self._reactions.get((message_id, person), []),
            {"type": "emoji", "emoji": emoji.replace("\ufe0f", "")},
        )
        new = self._reactions[message_id, person] = [each for each in old if each != one] + [one] * added
        where = {"chat": self.messages[chat.id, message_id]["chat"], "message_id": int(message_id)}
        change = {"user": self._user(chat, person), "date": int(time.time()), "old_reaction": old, "new_reaction": new}
        self.push("message_reaction", where | change)

    async def command(self, chat, name, arguments="", *, person=None):
        addressee = MENTION if int(chat.id) < 0 else ""
        return await self.say(chat, f"/{name}{addressee} {arguments}".strip(), person=person)

    async def press(self, chat, post, label, *, person=None):
        query = {"id": str(next(self._ids)), "from": self._user(chat, person), "chat_instance": "1"}
        self.push("callback_query", query | {"message": self.messages[chat.id, post.id], "data": post.buttons[label]})

    async def stop_draft(self, chat):
        """The person presses the stop button on the chat's latest draft."""
        drafts = (fields for method, fields in reversed(self.calls) if method.endswith("Draft"))
        draft = next(fields for fields in drafts if fields["chat_id"] == chat.id)
        assert draft["can_stop"]
        place = {"id": int(chat.id), "type": "private", "first_name": self._user(chat, None)["first_name"]}
        topic = {"message_thread_id": int(chat.thread)} if chat.thread else {}
        self.push("stopped_message_generation", {"chat": place, "draft_id": draft["draft_id"], **topic})

    async def migrate(self, old, new):
        """A group becomes a supergroup, which both chats announce."""
        self.migrated[old.id] = new.id
        self.write(old, migrate_to_chat_id=int(new.id))
        self.write(new, migrate_from_chat_id=int(old.id))

    async def redeliver(self):
        self._repeats.append(self._newest)
        self._arrived.set()

    async def disconnect(self):
        self.listening.clear()
        if self._poll and self._poll.transport:
            self._poll.transport.abort()

    def _user(self, chat, person):
        person = person or (int(chat.id) - 1000 if int(chat.id) > 0 else 1)
        return {"id": 1000 + person, "is_bot": False, "first_name": f"Person{person}", "language_code": "en"}

    def _media(self, file):
        file_id = f"file{next(self._ids)}"
        self.files[file_id] = file.data
        entry = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(file.data)}
        match file.kind:
            case "image":
                thumbnail = {"file_id": "thumbnail", "file_unique_id": "thumbnail", "width": 90, "height": 60}
                return {"photo": [thumbnail, entry | {"width": 1280, "height": 853}]}
            case "audio":
                return {"voice": entry | {"duration": 1, "mime_type": file.mime}}
            case "sticker":
                return {"sticker": entry | {"type": "regular", "width": 512, "height": 512, "emoji": "👍"}}
        return {"document": entry | {"file_name": file.name, "mime_type": file.mime}}


def _words(text, captioned):
    """The fields for a text, with the entities that Telegram would find in it."""
    entities = [
        {
            "type": "mention" if word[0][0] == "@" else "bot_command",
            "offset": units(text[: word.start()]),
            "length": len(word[0]),
        }
        for word in re.finditer(r"(?<!\S)(@\w+|/\w+(@\w+)?)", text, re.ASCII)
    ]
    names = ("caption", "caption_entities") if captioned else ("text", "entities")
    return {name: value for name, value in zip(names, (text, entities), strict=True) if value}
