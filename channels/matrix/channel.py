"""Matrix, as one account with one device."""

import uuid
from urllib.parse import quote

from channels.contract import Capabilities, Channel, Host, Rate
from channels.errors import Rejected, unless_refused
from channels.matrix import files
from channels.matrix.api import compact, path
from channels.matrix.client import Client
from channels.matrix.content import HTML
from channels.matrix.events import MESSAGE, NONCE, REACTION, RELATION, Json, get, is_redacted, sent_at
from channels.matrix.ids import NAME, is_event_id, room_of
from channels.matrix.inbound import Inbound
from channels.matrix.render import MatrixRenderer
from channels.matrix.spec import MatrixKeys
from channels.matrix.syncing import Syncing
from channels.messages import Attachment, Bubble, Chat, Incoming, Outgoing, Upload

CLOCK_SKEW = 600
TYPING_SECONDS = 25
LONGEST_FALLBACK = 500  # of an edit, for apps that cannot apply it
NO_PINGS: Json = {"m.mentions": {}}  # with this, names and @room in the text notify nobody


class MatrixChannel(Channel):
    name = NAME
    capabilities = Capabilities(
        # Synapse lets an account send ten events at once, and then one in five seconds. Edits count, in all rooms.
        overall_preview_rates=(Rate(3, 30),),
        preview_interval=3,
        typing_lasts=TYPING_SECONDS,
        upload_limit=50 << 20,  # Synapse's default
        buttons=False,
        one_worker=True,  # a device's keys change with every use
    )
    renderer = MatrixRenderer()

    def __init__(self, keys: MatrixKeys) -> None:
        self._client = Client(keys)
        self._api = self._client.api

    async def listen(self, host: Host) -> None:
        await Syncing(self._client, host).run()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        return await self._post(chat, _text(message.bubble), message)

    async def find(self, chat: Chat, message: Outgoing, after: str | None) -> str | None:
        """The server drops a repeat by itself, but only for a day, and only from the same device."""
        own = compact({"senders": [self._client.user]})
        async for event in self._api.backwards(path("rooms", room_of(chat), "messages"), filter=own):
            if get(str, event, "content", NONCE) == message.nonce:
                return str(event["event_id"])
            if sent_at(event) < message.created_at - CLOCK_SKEW:
                break
        return None

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        original = await self._client.fetch(room_of(chat), message_id)
        if not original or is_redacted(original):  # the server would take the edit, and no app would show it
            raise Rejected("the message is gone")
        content = _text(Bubble(f"* {message.bubble.text[:LONGEST_FALLBACK]}")) | NO_PINGS
        content["m.new_content"] = _text(message.bubble) | NO_PINGS
        content[RELATION] = {"rel_type": "m.replace", "event_id": message_id}
        await self._client.post(chat, MESSAGE, content, uuid.uuid4().hex)  # a preview's edits share one nonce

    async def delete(self, chat: Chat, message_id: str) -> None:
        """Each edit is an event with the words in it, and cannot be found once the original is gone."""
        room = room_of(chat)
        if (original := await self._client.fetch(room, message_id)) and not is_redacted(original):
            for event in (*await self._own(room, message_id, "m.replace"), original):
                await self._redact(room, event)

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        return await self._post(
            chat, await files.upload(self._client, room_of(chat), file, message.bubble.text), message
        )

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._client, attachment, limit)

    async def react(self, chat: Chat, message_id: str, reaction: str, added: bool = True) -> None:
        """Apps do not encrypt reactions, in any room."""
        room, relation = room_of(chat), {"rel_type": "m.annotation", "event_id": message_id, "key": reaction}
        if not is_event_id(message_id):
            return
        if not added:
            for event in await self._own(room, message_id, "m.annotation"):
                if get(str, event, "content", RELATION, "key") == reaction:
                    await self._redact(room, event)
            return
        with unless_refused("M_DUPLICATE_ANNOTATION"):
            await self._client.put(room, REACTION, {RELATION: relation}, uuid.uuid4().hex)

    async def open_thread(self, chat: Chat, message_id: str, title: str) -> Chat:
        """Its first reply opens it."""
        return Chat(NAME, chat.id, message_id)

    async def typing(self, chat: Chat, reply_to: str | None, active: bool = True) -> None:
        """It shows in the whole room, since a thread has no sign of its own."""
        sign: Json = {"typing": True, "timeout": TYPING_SECONDS * 1000} if active else {"typing": False}
        await self._api.put(path("rooms", room_of(chat), "typing", self._client.user), sign)

    async def replies(self, chat: Chat, most: int) -> list[Incoming]:
        room, inbound, found = room_of(chat), Inbound(self._client), list[Incoming]()
        async for event in self._client.relations(room, chat.thread or "", "m.thread"):
            if len(found) >= most:
                break
            if event["sender"] != self._client.user and (
                message := await inbound.message(chat, await inbound.latest(room, event))
            ):
                found.append(message)
        return found[::-1]

    def link(self, chat: Chat, server: str | None, message_id: str) -> str | None:
        if not is_event_id(message_id):
            return None
        via = quote(self._client.user.partition(":")[2])
        return f"https://matrix.to/#/{quote(room_of(chat), safe='')}/{quote(message_id, safe='')}?via={via}"

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, chat: Chat, content: Json, message: Outgoing) -> str:
        answered = message.reply_to if message.reply_to and is_event_id(message.reply_to) else None
        relation: Json = {"m.in_reply_to": {"event_id": answered or chat.thread}} if answered or chat.thread else {}
        if chat.thread:
            relation |= {"rel_type": "m.thread", "event_id": chat.thread, "is_falling_back": not answered}
        content = content | NO_PINGS | ({RELATION: relation} if relation else {})
        return await self._client.post(chat, MESSAGE, content, message.nonce)

    async def _own(self, room: str, event_id: str, how: str) -> list[Json]:
        events = self._client.relations(room, event_id, how)
        return [event async for event in events if event["sender"] == self._client.user and not is_redacted(event)]

    async def _redact(self, room: str, event: Json) -> None:
        await self._api.put(path("rooms", room, "redact", event["event_id"], uuid.uuid4().hex), {})


def _text(bubble: Bubble) -> Json:
    html = bubble.extra.get("html")
    return {"msgtype": "m.text", "body": bubble.text} | ({"format": HTML, "formatted_body": html} if html else {})
