"""Decides once what each event is, and stores it before the platform is told that it arrived."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from bridge.commands.registry import Commands
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.intake import access, claim, pairing
from bridge.intake.budgets import Overrun
from bridge.intake.case import Case, Refusal, read_case
from bridge.intake.rates import Lane
from bridge.rooms.relay import Relay
from bridge.storage import accounts, chats, inbox, overheard, turns
from bridge.storage.database import Database
from bridge.storage.inbox import Arrival, State
from bridge.storage.usage import EVERYONE
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

NOT_ALLOWED = "the sender is not allowed"
TOO_OLD = "older than the catch-up limit"
OVERHEARD_KEPT = 40  # more than a turn is shown, since lines go on arriving while a message waits
COMMAND_LANES = {"retry": Lane.MESSAGE, "stop": Lane.URGENT, "allow": Lane.URGENT, "deny": Lane.URGENT}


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
        self._db, self._settings, self._commands, self._courier, self._wake = db, settings, commands, courier, wake
        self._locks: WeakValueDictionary[Chat | str, asyncio.Lock] = WeakValueDictionary()
        self._relay = relay
        self._pairing = asyncio.Lock()

    async def accept(self, event: Incoming, bot: str, kind: str | None = None) -> str | None:
        """Returns the reason if the event is refused. `kind` marks an event that the engine itself made."""
        arrival = Arrival(event, bot, kind or event.kind)
        async with self._locks.setdefault(event.chat, asyncio.Lock()), self._counting(event):
            if not (case := await read_case(self._db, self._settings.config, arrival)):
                return None
            flooding = await self._enter_room(case)
            state, lane = await self._sort(case)
            if not (refusal := flooding or await self._refusal(case, state, lane)):
                await self._store(case, state, lane)
            elif not (refusal.reason == NOT_ALLOWED and await self._offered_pairing(case)):
                await self._refuse(case, refusal)
            for side in self._relay.other_sides(case.record) if case.copies else ():
                self._courier.wake(side)
            return refusal.reason if refusal else None

    async def _enter_room(self, case: Case) -> Refusal | None:
        """What an admitted person says in a room is copied even if the assistant will not take it."""
        config, event = self._settings.config, case.event
        case.room = self._relay.room_of(case.record)
        if not case.room or case.arrival.kind != event.kind or event.sender.is_bot or self._is_command(event):
            return None
        if event.kind != "delete":
            if not access.is_allowed(config, case.record, event.sender, case.role):
                access.log_stranger(event.chat.parent, event.sender.id, event.sender.name, private=False)
                return None
            if self._is_too_old(case):
                return None
            if over := case.minutes.overrun(config.limits, Lane.RELAYED):
                return self._tell_once(case, over)
        event, answered = await self._relay.traced(event)
        case.arrival = replace(case.arrival, event=replace(event, markdown=None))
        if copies := await self._relay.copy(event, case.person, self._relay.other_sides(case.record), answered):
            case.copies = [*copies, *case.minutes.count(config.limits, Lane.RELAYED)]
        return None

    def _is_command(self, event: Incoming) -> bool:
        return event.kind == "button" or claim.offered_code(event) is not None or bool(self._commands.parse(event.text))

    def _counting(self, event: Incoming) -> contextlib.AbstractAsyncContextManager[None]:
        """Events that share a count go one at a time, or a burst across chats would all read the same figure."""
        limits = self._settings.config.limits
        if limits.total_messages_per_minute:
            return self._locks.setdefault(EVERYONE, asyncio.Lock())
        if limits.messages_per_minute or event.private:
            return self._locks.setdefault(access.account(event), asyncio.Lock())
        return contextlib.nullcontext()

    async def _sort(self, case: Case) -> tuple[State, Lane | None]:
        """What the event is, and what it counts as."""
        event = case.event
        if case.arrival.kind != event.kind:
            return State.WAITING, None
        if event.kind in ("edit", "delete"):
            return State.CONTROL, Lane.EDIT if event.kind == "edit" else None
        if claim.offered_code(event) is not None:
            return State.CONTROL, Lane.GUESS
        if (parsed := self._commands.parse(event.text)) or event.kind == "button":
            return State.CONTROL, COMMAND_LANES.get(parsed[0].name if parsed else "", Lane.COMMAND)
        continues = any(part.state == State.WAITING for part in case.earlier_parts)
        addressed = event.private or event.mentioned or (event.quote and event.quote.from_me) or continues
        if addressed or self._settings.respond(case.record) == "always" or await self._is_in_thread(case):
            return State.WAITING, Lane.MESSAGE
        return State.OVERHEARD, Lane.OVERHEARD

    async def _is_in_thread(self, case: Case) -> bool:
        """A forum topic has no root: it is a whole channel, and one mention must not make the bot answer it all."""
        if not (root := case.event.thread_root):
            return False
        return case.record.joined or bool(await turns.behind_message(self._db, case.event.chat.parent, root))

    async def _refusal(self, case: Case, state: State, lane: Lane | None) -> Refusal | None:
        config, event = self._settings.config, case.event
        if event.sender.is_bot:
            return Refusal("sent by a bot")
        if self._settings.respond(case.record) == "never":
            return Refusal("respond is never in this chat")
        if case.room and not config.rooms[case.room].assistant and state is not State.CONTROL:
            return Refusal("relayed in a room that has no assistant" if case.copies else "not relayed")
        if event.kind in ("edit", "delete") and not case.target_is_open:
            return Refusal("the message was no longer waiting")
        if event.kind == "delete":
            return None  # it may not say whose it is, and can only take back what was accepted
        if access.is_denied(config, case.record, event.sender):
            return Refusal("the sender is denied")
        allowed = access.is_allowed(config, case.record, event.sender, case.role)
        too_old = self._is_too_old(case)
        if lane is Lane.GUESS and not too_old and (allowed or await claim.is_open(self._db, config)):
            return await self._claim(case)
        if not allowed:
            if state is not State.OVERHEARD:
                access.log_stranger(event.chat.parent, event.sender.id, event.sender.name, event.private)
            return Refusal(NOT_ALLOWED)
        if too_old:
            return Refusal("not addressed") if state is State.OVERHEARD else self._missed(case)
        return self._over_limit(case, state, lane)

    async def _offered_pairing(self, case: Case) -> bool:
        config, event = self._settings.config, case.event
        is_fresh_message = case.arrival.kind == "message" and not self._is_too_old(case)
        if not (is_fresh_message and await pairing.is_due(self._db, config, event)):
            return False
        async with self._pairing:  # or a crowd would all find room for one more
            if not await pairing.is_due(self._db, config, event):
                return False
            code, request = pairing.offer(config, event, case.person)
            await self._refuse(case, Refusal(NOT_ALLOWED, self._say(case, "pairing_code", code=code), [request]))
            return True

    def _is_too_old(self, case: Case) -> bool:
        oldest = time.time() - 3600 * self._settings.config.limits.catch_up_hours
        return case.arrival.kind == "message" and case.event.sent_at < oldest

    async def _claim(self, case: Case) -> Refusal:
        """Right or wrong, the code goes no further, so it is neither stored nor shown to the model."""
        config, event = self._settings.config, case.event
        if over := case.minutes.overrun(config.limits, Lane.GUESS):
            return self._tell_once(case, over)
        if await claim.is_open(self._db, config) and await claim.spend(self._db, claim.offered_code(event) or ""):
            account, name = access.account(event), access.plain_name(event.sender)
            log.warning("%r (%s) has claimed the bot and is its admin.", name, account)
            changes = accounts.make_admin(account, case.person, name)
            return Refusal("a claim that succeeded", self._say(case, "claim_done"), changes)
        counted = case.minutes.count(config.limits, Lane.GUESS)
        return Refusal("a claim that failed", self._say(case, "claim_failed"), counted)

    def _missed(self, case: Case) -> Refusal:
        if case.record.told_of_missed:
            return Refusal(TOO_OLD)
        case.record.told_of_missed = True
        return Refusal(TOO_OLD, self._say(case, "missed", hours=f"{self._settings.config.limits.catch_up_hours:g}"))

    def _over_limit(self, case: Case, state: State, lane: Lane | None) -> Refusal | None:
        if case.event.chat.platform == "terminal":
            return None  # it waits for each answer, so it cannot flood; a turn over the budget ends by saying so
        over = case.over_budget if state is State.WAITING or lane is Lane.MESSAGE else None
        if not (over := over or (case.minutes.overrun(self._settings.config.limits, lane) if lane else None)):
            return None
        return Refusal(over.reason) if lane in (Lane.OVERHEARD, Lane.EDIT) else self._tell_once(case, over)

    def _tell_once(self, case: Case, over: Overrun) -> Refusal:
        if over.reason in case.told:
            return Refusal(over.reason)
        notice = over.notice(self._settings, case.event.sender.locale)
        return Refusal(over.reason, notice, [over.mark_told(case.person)])

    def _say(self, case: Case, phrase: str, **fields: object) -> str:
        return self._settings.wording.say(phrase, case.event.sender.locale, **fields)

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
        elif state is State.OVERHEARD and event.quote:  # what it quotes may be a stranger's
            arrival = replace(arrival, event=replace(event, quote=None))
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
