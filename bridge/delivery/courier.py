"""Sends the outbox, in order for each chat. Nothing else retries a send."""

import asyncio
import contextlib
import logging
import time
from dataclasses import replace

from bridge.delivery.packing import Layout, pack, spilled
from bridge.ids import new_id
from bridge.platforms import Platforms
from bridge.secrets import redact
from bridge.storage import chats, files, outbox
from bridge.storage.database import Database, Statement
from bridge.storage.outbox import Kind, Parcel
from bridge.workers import Bell, Workers
from channels.backoff import Backoff
from channels.errors import ChatMoved, FormatRejected, Rejected, RetryLater, SendError
from channels.messages import Chat, Incoming, Outgoing

log = logging.getLogger(__name__)

GIVE_UP_AFTER = 24 * 3600
BATCH = 20


class Courier:
    def __init__(self, db: Database, platforms: Platforms) -> None:
        self._db, self._platforms = db, platforms
        self.workers = Workers(self._serve)
        # Each parcel is marked before the next one leaves, so only a chat's first can have been in flight.
        self._doubtful: set[Chat] = set()

    async def recover(self) -> None:
        for chat in await outbox.chats_with_pending(self._db):
            self._doubtful.add(chat)
            self.wake(chat)

    def serves(self, chat: Chat) -> bool:
        """Work for a platform that is not configured waits until it is."""
        return chat.platform in self._platforms

    def wake(self, chat: Chat) -> None:
        if self.serves(chat):
            self.workers.wake(chat)

    def answer(self, event: Incoming, text: str) -> list[Statement]:
        """Statements that post the engine's own words in reply to an event. Wake the chat once they are written."""
        return self.post(event.chat, text, Layout(new_id(), reply_to=None if event.private else event.id))

    def post(self, chat: Chat, text: str, layout: Layout) -> list[Statement]:
        return [outbox.add(chat, parcel) for parcel in self.pack(chat, text, layout)]

    def pack(self, chat: Chat, text: str, layout: Layout) -> list[Parcel]:
        return pack(self._platforms[chat.platform].channel, text, layout)

    async def _serve(self, chat: Chat, bell: Bell) -> None:
        await self._platforms[chat.platform].ready.wait()
        private, parcels = await outbox.pending(self._db, chat, BATCH)
        if len(parcels) == BATCH:
            bell.ring()
        for parcel in parcels:
            try:
                await self._db.write(*await self._deliver(chat, private, parcel))
            except ChatMoved as moved:
                await self._db.write(*chats.move(chat, moved.to))
                self.wake(moved.to)
                return
            self._doubtful.discard(chat)

    async def _deliver(self, chat: Chat, private: bool, parcel: Parcel) -> list[Statement]:
        """Tries until the parcel's fate is known, and returns the record of it."""
        platform, backoff, nonce = self._platforms[chat.platform], Backoff(), parcel.message.nonce
        await self._pause(chat, parcel)
        while True:
            await platform.pacer.wait(chat, private)
            try:
                return [outbox.sent(nonce, await self._attempt(chat, parcel))]
            except ChatMoved:
                raise
            except Rejected as error:
                if isinstance(error, FormatRejected) and parcel.message.bubble.plain is not None:
                    log.info("Sending %s again as plain text: %s", nonce, error)
                    parcel = replace(
                        parcel, message=replace(parcel.message, bubble=parcel.message.bubble.unformatted())
                    )
                    continue
                return await self._give_up(chat, parcel, str(error))
            except Exception as error:
                if isinstance(error, RetryLater):
                    platform.pacer.hold(chat, private, error.after or 0)
                    if parcel.kind is Kind.PREVIEW and chat not in self._doubtful:
                        return [outbox.failed(nonce, "a preview is not retried")]
                else:
                    self._doubtful.add(chat)
                if time.time() > parcel.message.created_at + GIVE_UP_AFTER:
                    return await self._give_up(chat, parcel, f"still failing after 24 hours: {error}")
                log.warning("Sending to %s is delayed: %s", chat.key, error, exc_info=not isinstance(error, SendError))
                await backoff.wait(error)

    async def _attempt(self, chat: Chat, parcel: Parcel) -> str | None:
        channel, message = self._platforms[chat.platform].channel, parcel.message
        target = await outbox.message_id(self._db, parcel.target)
        if parcel.kind in (Kind.EDIT, Kind.DELETE):
            if target:
                await (
                    channel.edit(chat, target, message) if parcel.kind is Kind.EDIT else channel.delete(chat, target)
                )
            return None
        if target and await self._replace(chat, target, message):
            return target
        if chat in self._doubtful:
            with contextlib.suppress(Rejected):  # without the right to read history, a repeat beats a loss
                if found := await channel.find(chat, message, await outbox.last_message_id(self._db, chat)):
                    return found
        if not parcel.file:
            return await channel.send(chat, message)
        if not (file := await files.load(self._db, parcel.file)):
            raise Rejected("the file has been erased")
        return await channel.upload(chat, file, message)

    async def _replace(self, chat: Chat, target: str, message: Outgoing) -> bool:
        channel = self._platforms[chat.platform].channel
        try:
            await channel.edit(chat, target, message)
        except Rejected as error:
            if isinstance(error, FormatRejected) and message.bubble.plain is not None:
                raise
            with contextlib.suppress(Rejected):
                await channel.delete(chat, target)
            return False
        return True

    async def _give_up(self, chat: Chat, parcel: Parcel, reason: str) -> list[Statement]:
        log.warning("Could not deliver %s to %s: %s", parcel.message.nonce, chat.key, reason)
        record = [outbox.failed(parcel.message.nonce, redact(reason))]
        if parcel.or_as_text and parcel.file and (file := await files.load(self._db, parcel.file)):
            channel = self._platforms[chat.platform].channel
            record += [outbox.add(chat, part) for part in await asyncio.to_thread(spilled, channel, parcel, file)]
            self.wake(chat)
        return record

    async def _pause(self, chat: Chat, parcel: Parcel) -> None:
        if parcel.pause:
            with contextlib.suppress(SendError, TimeoutError):
                async with asyncio.timeout(parcel.pause):
                    await self._platforms[chat.platform].channel.typing(chat, None)
            await asyncio.sleep(parcel.pause)
