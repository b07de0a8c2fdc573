"""Copies a room's messages to its other sides. The copies are committed together with the message itself."""

import time
from dataclasses import asdict, replace

from bridge.api import Bot, ChatRecord, Context, Parcel, Statement, chats, forward_labels, new_id, outbox
from bridge.features.rooms import lines, removing, store
from bridge.features.rooms.config import Room, Rooms
from bridge.features.rooms.packing import pack
from bridge.features.rooms.store import Copy, Deferred
from channels.messages import Bubble, Chat, Incoming, Outgoing, Quote


class Relay:
    def __init__(self, bot: Bot) -> None:
        self._bot, self._db, self._platforms = bot, bot.db, bot.platforms

    @property
    def _config(self) -> Rooms:
        return self._bot.settings.of(Rooms)

    def conversation(self, record: ChatRecord) -> str | None:
        return f"room:{self._config.room_names[key]}" if (key := self._listed_as(record)) else None

    def has_assistant(self, record: ChatRecord) -> bool:
        return not (key := self._listed_as(record)) or self._room(key).assistant

    async def other_chats(self, record: ChatRecord, conversation: str | None) -> list[Chat]:
        """Under their present ids. There are none if the chat has left the room that `conversation` belongs to."""
        if not (key := self._listed_as(record)) or conversation != self.conversation(record):
            return []
        listed = [Chat.from_key(other) for other in self._room(key).chats if other != key]
        sides = [await chats.present(self._db, side) for side in listed if side.platform in self._platforms]
        return [side for side in dict.fromkeys(sides) if side != record.chat]

    async def carry(self, context: Context) -> tuple[Incoming, list[Statement]]:
        event, answered = await self._traced(context.event)
        sides = await self.other_chats(context.record, self.conversation(context.record))
        return replace(event, markdown=None), await self._copy(event, context.person, sides, answered)

    def _room(self, key: str) -> Room:
        return self._config.rooms[self._config.room_names[key]]

    def _listed_as(self, record: ChatRecord) -> str | None:
        """The key by which a room names the chat."""
        names, chat = self._config.room_names, record.chat
        if not names or record.private or chat.platform not in self._platforms:
            return None
        if self._platforms[chat.platform].channel.capabilities.replies_are_threads and chat.key not in names:
            chat = chat.parent
        return next(
            (key for key in (chat.key, replace(chat, id=record.former_id or chat.id).key) if key in names), None
        )

    async def _traced(self, event: Incoming) -> tuple[Incoming, list[Copy]]:
        """The event with its quote put right, and the copies of the message that it answers.

        A reply to a copy is a reply to the person who wrote it, and does not address the assistant.
        """
        if not (quote := event.quote):
            return event, []
        chat = event.chat.parent if quote.id == event.thread_root else event.chat
        if not (shown := await store.shown_by(self._db, chat, quote.id)):
            return event, await store.of_original(self._db, chat.key, quote.id)
        labels = tuple(sorted({label for copy in shown for label in removing.labels(copy)}))
        if len(shown) > 1:
            return replace(event, quote=replace(quote, author="", author_id="", from_me=False, stands_for=labels)), []
        copies = await store.of_original(self._db, shown[0].origin, shown[0].origin_id)
        original = Quote(
            quote.id,
            shown[0].author,
            lines.plain(shown[0].body or ""),
            attachments=quote.attachments,
            stands_for=labels,
        )
        return replace(event, quote=original), copies

    async def _copy(self, event: Incoming, person: str, sides: list[Chat], answered: list[Copy]) -> list[Statement]:
        if event.kind == "delete":
            return [*await self._amend(event, sides), *await removing.of_deleted(self._db, event)]
        if event.kind != "message":
            return await self._amend(event, sides)
        heading, body, gist = lines.heading(event, answered), lines.body(event), lines.opening(event)
        attached, statements = lines.files(event), []
        for side in sides:
            copy_id = new_id()
            copy = Copy(
                copy_id, event.chat.key, event.id, side.key, person, lines.author(event), heading, body, gist, copy_id
            )
            copy.cites = "\n".join(sorted(forward_labels(event))) or None
            reply_to = await self._counterpart(side, answered)
            parcels = await pack([copy], self._platforms[side.platform].channel.renderer, copy_id, reply_to)
            copy.bubbles, copy.files = " ".join(parcel.message.nonce for parcel in parcels), len(attached)
            if len(parcels) == 1:
                parcels = [replace(parcels[0], kind=Deferred.RELAY)]
            for index, file in enumerate(attached):
                message = Outgoing(Bubble(lines.signature(event)), f"{copy_id}f{index}", time.time(), reply_to)
                fetch = {"platform": event.chat.platform, "attachment": asdict(file), "person": person}
                parcels.append(
                    Parcel(
                        Deferred.FETCH,
                        message,
                        file=store.file_id(copy, index),
                        subject=copy_id,
                        extra=fetch,
                    )
                )
            statements += [store.add(copy), *self._bot.send(side, parcels)]
        return statements

    async def _amend(self, event: Incoming, sides: list[Chat]) -> list[Statement]:
        """The bubbles are worked out when the chat's queue gets there, since a copy may yet be merged."""
        body, statements = lines.body(event) if event.kind == "edit" else None, []
        for copy in await store.of_original(self._db, event.chat.key, event.target or ""):
            if copy.body not in (None, body) and Chat.from_key(copy.chat) in sides:
                amend = Parcel(Deferred.AMEND, Outgoing(Bubble(""), new_id(), time.time()), target=copy.id)
                statements += [
                    store.change(copy, body=body, gist=lines.opening(event)),
                    *self._bot.send(Chat.from_key(copy.chat), [amend]),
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
