"""Has each event judged once, and stores it before the platform is told that it arrived."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from bridge.commands.registry import Commands
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.intake import access, pairing
from bridge.intake.case import Case, Refusal, read_case
from bridge.intake.judge import NOT_ALLOWED, Judge
from bridge.intake.rates import Lane
from bridge.intake.relaying import Relaying
from bridge.rooms.relay import Relay
from bridge.storage import chats, inbox, overheard
from bridge.storage.database import Database
from bridge.storage.inbox import Arrival, State
from bridge.storage.usage import EVERYONE
from channels.messages import Chat, Incoming

OVERHEARD_KEPT = 40  # more than a turn is shown, since lines go on arriving while a message waits


class Reception:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        commands: Commands,
        courier: Courier,
        relay: Relay,
        wake: Callable[[str], None],
    ) -> None:
        self._db, self._settings, self._courier, self._wake = db, settings, courier, wake
        self._locks: WeakValueDictionary[Chat | str, asyncio.Lock] = WeakValueDictionary()
        self._judge = Judge(db, settings, commands)
        self._relaying = Relaying(settings, self._judge, relay)
        self._pairing = asyncio.Lock()

    async def accept(self, event: Incoming, bot: str, kind: str | None = None) -> str | None:
        """Returns the reason if the event is refused. `kind` marks an event that the engine itself made."""
        arrival = Arrival(event, bot, kind or event.kind)
        async with self._locks.setdefault(event.chat, asyncio.Lock()), self._counting(event):
            if not (case := await read_case(self._db, self._settings.config, arrival)):
                return None
            sides, flooding = await self._relaying.enter(case)
            state, lane = await self._judge.sort(case)
            if not (refusal := flooding or await self._judge.refusal(case, state, lane)):
                await self._store(case, state, lane)
            elif not (refusal.reason == NOT_ALLOWED and await self._offered_pairing(case)):
                await self._refuse(case, refusal)
            for side in sides:
                self._courier.wake(side)
            return refusal.reason if refusal else None

    def _counting(self, event: Incoming) -> contextlib.AbstractAsyncContextManager[None]:
        """Events that share a count go one at a time, or a burst across chats would all read the same figure."""
        limits = self._settings.config.limits
        if limits.total_messages_per_minute:
            return self._locks.setdefault(EVERYONE, asyncio.Lock())
        if limits.messages_per_minute or event.private:
            return self._locks.setdefault(access.account(event), asyncio.Lock())
        return contextlib.nullcontext()

    async def _offered_pairing(self, case: Case) -> bool:
        config, event = self._settings.config, case.event
        is_fresh_message = case.arrival.kind == "message" and not self._judge.is_too_old(case)
        if not (is_fresh_message and await pairing.is_due(self._db, config, event)):
            return False
        async with self._pairing:  # or a crowd would all find room for one more
            if not await pairing.is_due(self._db, config, event):
                return False
            code, request = pairing.offer(config, event, case.person)
            notice = self._judge.say(case, "pairing_code", code=code)
            await self._refuse(case, Refusal(NOT_ALLOWED, notice, [request]))
            return True

    async def _refuse(self, case: Case, refusal: Refusal) -> None:
        limits = self._settings.config.limits
        if not (refusal.notice or case.copies) and case.minutes.overrun(limits, Lane.REFUSED):
            return  # a flood costs no disk and no wait for it; an event that comes again is judged again
        notice = self._courier.answer(case.event, refusal.notice) if refusal.notice else []
        touched = [chats.touch(case.record)] if case.known or notice or case.copies else []
        key, counted = inbox.ignore(case.arrival, refusal.reason), case.minutes.count(limits, Lane.REFUSED)
        await self._db.write(key, *counted, *touched, *refusal.changes, *notice, *case.copies)
        if notice:
            self._courier.wake(case.event.chat)

    async def _store(self, case: Case, state: State, lane: Lane | None) -> None:
        config, event, record, arrival = self._settings.config, case.event, case.record, case.arrival
        if state is State.WAITING:
            record.joined, record.told_of_missed = True, False
        elif state is State.OVERHEARD and (event.quote or event.root):  # those may be a stranger's
            arrival = replace(arrival, event=replace(event, quote=None, root=None))
        admin = access.is_admin(config, event.chat.platform, event.sender, case.role)
        changes = [inbox.add(arrival, state, case.conversation, case.person, admin=admin), chats.touch(record)]
        if lane:
            changes += case.minutes.count(config.limits, lane)
        if state is State.OVERHEARD:
            changes.append(overheard.trim(case.conversation, OVERHEARD_KEPT))
        elif state is State.WAITING:
            changes += [overheard.address(part.id) for part in case.earlier_parts]
        await self._db.write(*changes, *case.copies)
        if state is not State.OVERHEARD:
            self._wake(case.conversation)
