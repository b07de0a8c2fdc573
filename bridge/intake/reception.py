"""Decides once what each event is, and stores it before the platform is told that it arrived."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from bridge.commands.registry import Commands
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.intake.access import account, is_admin, is_allowed, log_stranger
from bridge.storage import chats, inbox, turns
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Statement
from bridge.storage.inbox import Arrival, State
from channels.messages import Chat, Incoming

TOO_OLD = "older than the catch-up limit"


class Reception:
    def __init__(
        self, db: Database, settings: Settings, commands: Commands, courier: Courier, wake: Callable[[str], None]
    ) -> None:
        self._db, self._settings, self._commands, self._courier, self._wake = db, settings, commands, courier, wake
        self._locks: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()

    async def accept(self, event: Incoming, bot: str, kind: str | None = None) -> str | None:
        """Returns the reason if the event is refused. `kind` marks an event that the engine itself made."""
        arrival = Arrival(event, bot, kind or event.kind)
        async with self._locks.setdefault(event.chat, asyncio.Lock()):
            known, seen = await self._db.read_all(chats.select(event.chat), inbox.find(arrival))
            if seen or (event.kind == "delete" and not known):
                return None
            record = chats.decode(known[0]) if known else await self._new_record(event)
            if event.cursor:
                record.cursor = max(event.cursor, record.cursor or "", key=lambda cursor: (len(cursor), cursor))
            state = await self._sort(event, record)
            if reason := self._refusal(event, record, state):
                await self._refuse(arrival, record, reason, known=bool(known))
                return reason
            if state is State.WAITING:
                record.joined, record.told_of_missed = True, False
            admin = is_admin(self._settings.config, event.chat.platform, event.sender)
            stored = inbox.add(arrival, state, record.conversation, account(event), admin=admin)
            await self._db.write(stored, chats.touch(record))
            if state is not State.OVERHEARD:
                self._wake(record.conversation)
            return None

    async def _new_record(self, event: Incoming) -> ChatRecord:
        """A thread starts with the choices made in its parent."""
        parent = await chats.load(self._db, event.chat.parent) if event.chat.thread else None
        record = ChatRecord(event.chat, event.chat.key, event.private, event.server)
        if parent:
            return replace(
                record, mode=parent.mode, persona=parent.persona, model=parent.model, former_id=parent.former_id
            )
        return record

    async def _sort(self, event: Incoming, record: ChatRecord) -> State:
        if event.kind != "message" or self._commands.parse(event.text):
            return State.CONTROL
        addressed = event.private or event.mentioned or (event.quote and event.quote.from_me)
        if addressed or self._settings.respond(record) == "always" or await self._is_in_thread(event, record):
            return State.WAITING
        return State.OVERHEARD

    async def _is_in_thread(self, event: Incoming, record: ChatRecord) -> bool:
        """A forum topic has no root: it is a whole channel, and one mention must not make the bot answer it all."""
        if not event.thread_root:
            return False
        return record.joined or bool(await turns.behind_message(self._db, event.chat.parent, event.thread_root))

    def _refusal(self, event: Incoming, record: ChatRecord, state: State) -> str | None:
        config, sender = self._settings.config, event.sender
        if sender.is_bot:
            return "sent by a bot"
        if self._settings.respond(record) == "never":
            return "respond is never in this chat"
        # A deletion may not say whose it is, and can only take back what was accepted.
        if event.kind != "delete" and not is_allowed(config, record, sender):
            if state is not State.OVERHEARD:
                log_stranger(event.chat.parent, sender.id, sender.name, event.private)
            return "the sender is not allowed"
        if event.kind == "message" and time.time() - event.sent_at > config.limits.catch_up_hours * 3600:
            return "not addressed" if state is State.OVERHEARD else TOO_OLD
        return None

    async def _refuse(self, arrival: Arrival, record: ChatRecord, reason: str, *, known: bool) -> None:
        event = arrival.event
        notice: list[Statement] = []
        if reason == TOO_OLD and not record.told_of_missed:
            record.told_of_missed = True
            hours = f"{self._settings.config.limits.catch_up_hours:g}"
            notice = self._courier.answer(event, self._settings.wording.say("missed", event.sender.locale, hours=hours))
        touched = [chats.touch(record)] if known or notice else []
        await self._db.write(inbox.ignore(arrival, reason), *touched, *notice)
        if notice:
            self._courier.wake(event.chat)
