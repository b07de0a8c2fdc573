"""The web page, as the rest of the engine sees it."""

import sys
from collections.abc import Awaitable, Callable

from bridge.common.logs import current_turn
from bridge.storage import files, web_chats
from bridge.storage.database import Database
from bridge.web.chat import PERSON
from bridge.web.events import Events
from channels.contract import Capabilities, Channel, Host
from channels.errors import Rejected
from channels.messages import Attachment, Bubble, Chat, Outgoing, Upload
from channels.plain import SourceRenderer
from channels.web import NAME


class WebChannel(Channel):
    name = NAME
    capabilities = Capabilities(
        preview_interval=0.1, drafts=True, single_bubble=True, upload_limit=sys.maxsize, shows_any_length=True
    )
    renderer = SourceRenderer()

    def __init__(self, db: Database, events: Events, serve: Callable[[], Awaitable[None]]) -> None:
        self._db, self._events, self._serve = db, events, serve

    async def listen(self, host: Host) -> None:
        host.connected(NAME)  # even without a port: the reader may be on another worker
        await self._serve()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        if not await web_chats.is_reply(self._db, message.nonce):  # a reply is shown from the transcript
            await self._db.write(*web_chats.add_note(chat, PERSON, message))
            self._events.tell("note", chat, message.nonce)
        return message.nonce

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        """A reply's files are listed with it, from the transcript, and fetched by whoever reads that."""
        if turn_id := await web_chats.turn_of(self._db, message.nonce):
            self._events.tell("files", chat, turn_id)
        return message.nonce

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if not (file := await files.load(self._db, attachment.ref)):
            raise Rejected("the file is no longer stored")
        return file.data

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        await self._db.write(web_chats.change_note(message_id, message))
        self._events.tell("note", chat, message_id)

    async def draft(self, chat: Chat, draft_id: int, bubble: Bubble) -> None:
        self._events.tell("preview", chat, current_turn.get() or "", bubble.text)

    async def close(self) -> None:
        """The server ends with `listen`."""
