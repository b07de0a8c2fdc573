"""Copies a room's messages to its other sides. The copies are committed together with the message itself."""

import time
from dataclasses import replace

from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.ids import new_id
from bridge.platforms import Platforms
from bridge.rooms import lines
from bridge.rooms.packing import pack
from bridge.storage import outbox, relayed, reminders
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Statement
from bridge.storage.outbox import Fetch, Kind, Parcel
from bridge.storage.relayed import Copy
from channels.messages import Bubble, Chat, Incoming, Outgoing, Quote


class Relay:
    def __init__(self, db: Database, settings: Settings, platforms: Platforms, courier: Courier) -> None:
        self._db, self._settings, self._platforms, self._courier = db, settings, platforms, courier

    def room_of(self, record: ChatRecord) -> str | None:
        return self._settings.config.room_names.get(self._listed_as(record) or "")

    async def other_sides(self, record: ChatRecord, conversation: str) -> list[Chat]:
        """Under their present ids. There are none if the chat has left the room that `conversation` belongs to."""
        config = self._settings.config
        if not (key := self._listed_as(record)) or conversation != f"room:{config.room_names[key]}":
            return []
        listed = [Chat.from_key(other) for other in config.rooms[config.room_names[key]].chats if other != key]
        sides = [await reminders.destination(self._db, side) for side in listed if self._courier.serves(side)]
        return [side for side in dict.fromkeys(sides) if side != record.chat]

    def _listed_as(self, record: ChatRecord) -> str | None:
        """The key by which a room names the chat."""
        names, chat = self._settings.config.room_names, record.chat
        if not names or record.private or chat.platform not in self._platforms:
            return None
        if self._platforms[chat.platform].channel.capabilities.replies_are_threads and chat.key not in names:
            chat = chat.parent
        return next(
            (key for key in (chat.key, replace(chat, id=record.former_id or chat.id).key) if key in names), None
        )

    async def traced(self, event: Incoming) -> tuple[Incoming, list[Copy]]:
        """The event with its quote put right, and the copies of the message that it answers.

        A reply to a copy is a reply to the person who wrote it, and does not address the assistant.
        """
        if not (quote := event.quote):
            return event, []
        chat = event.chat.parent if quote.id == event.thread_root else event.chat
        if not (shown := await relayed.shown_by(self._db, chat, quote.id)):
            return event, await relayed.of_original(self._db, chat.key, quote.id)
        if len(shown) > 1:
            return replace(event, quote=replace(quote, author="", from_me=False)), []
        copies = await relayed.of_original(self._db, shown[0].origin, shown[0].origin_id)
        original = Quote(quote.id, shown[0].author, shown[0].body or "", attachments=quote.attachments)
        return replace(event, quote=original), copies

    async def copy(self, event: Incoming, person: str, sides: list[Chat], answered: list[Copy]) -> list[Statement]:
        if event.kind != "message":
            return await self._amend(event, sides)
        heading, body, gist = lines.heading(event, answered), lines.body(event), lines.opening(event)
        files, files_id, statements = lines.files(event), new_id(), []
        for side in sides:
            copy_id = new_id()
            copy = Copy(
                copy_id, event.chat.key, event.id, side.key, person, lines.author(event), heading, body, gist, copy_id
            )
            reply_to = await self._counterpart(side, answered)
            parcels = await pack([copy], self._platforms[side.platform].channel.renderer, copy_id, reply_to)
            copy.bubbles, copy.files = " ".join(parcel.message.nonce for parcel in parcels), len(files)
            if len(parcels) == 1:
                parcels = [replace(parcels[0], kind=Kind.RELAY)]
            for index, file in enumerate(files):
                message = Outgoing(Bubble(lines.signature(event)), f"{copy_id}f{index}", time.time(), reply_to)
                fetch = Fetch(event.chat.platform, file, person)
                parcels.append(Parcel(Kind.FETCH, message, file=f"relay-{files_id}{index}", fetch=fetch))
            statements += [relayed.add(copy), *(outbox.add(side, parcel) for parcel in parcels)]
        return statements

    async def _amend(self, event: Incoming, sides: list[Chat]) -> list[Statement]:
        """The bubbles are worked out when the chat's queue gets there, since a copy may yet be merged."""
        body, statements = lines.body(event) if event.kind == "edit" else None, []
        for copy in await relayed.of_original(self._db, event.chat.key, event.target or ""):
            if copy.body not in (None, body) and Chat.from_key(copy.chat) in sides:
                amend = Parcel(Kind.AMEND, Outgoing(Bubble(""), new_id(), time.time()), target=copy.id)
                statements += [
                    relayed.change(copy, body=body, gist=lines.opening(event)),
                    outbox.add(Chat.from_key(copy.chat), amend),
                ]
        return statements

    async def _counterpart(self, side: Chat, answered: list[Copy]) -> str | None:
        """The id that the answered message has on another side."""
        for copy in answered:
            if copy.origin == side.key:
                return copy.origin_id
            if copy.chat == side.key:
                return await outbox.message_id(self._db, side, f"{copy.carrier}0" if copy.bubbles else f"{copy.id}f0")
        return None
