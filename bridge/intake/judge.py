"""Decides what an event is, and whether it is taken."""

import logging
import time

from bridge.commands.registry import Commands
from bridge.config.settings import Settings
from bridge.intake import access, claim
from bridge.intake.budgets import Overrun
from bridge.intake.case import Case, Refusal
from bridge.intake.rates import Lane
from bridge.storage import accounts, turns
from bridge.storage.database import Database
from bridge.storage.inbox import State
from channels.messages import Incoming

log = logging.getLogger(__name__)

NOT_ALLOWED = "the sender is not allowed"
TOO_OLD = "older than the catch-up limit"
COMMAND_LANES = {"retry": Lane.MESSAGE, "stop": Lane.URGENT, "allow": Lane.URGENT, "deny": Lane.URGENT}


class Judge:
    def __init__(self, db: Database, settings: Settings, commands: Commands) -> None:
        self._db, self._settings, self._commands = db, settings, commands

    async def sort(self, case: Case) -> tuple[State, Lane | None]:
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
        continues = case.is_commented or any(part.state == State.WAITING for part in case.earlier_parts)
        addressed = event.private or event.mentioned or (event.quote and event.quote.from_me) or continues
        if addressed or self._settings.respond(case.record) == "always" or await self._is_in_thread(case):
            return State.WAITING, Lane.MESSAGE
        return State.OVERHEARD, Lane.OVERHEARD

    def is_command(self, event: Incoming) -> bool:
        return event.kind == "button" or claim.offered_code(event) is not None or bool(self._commands.parse(event.text))

    async def _is_in_thread(self, case: Case) -> bool:
        """A forum topic has no root: it is a whole channel, and one mention must not make the bot answer it all."""
        if not (root := case.event.thread_root):
            return False
        return case.record.joined or bool(await turns.behind_message(self._db, case.event.chat.parent, root))

    async def refusal(self, case: Case, state: State, lane: Lane | None) -> Refusal | None:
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
        too_old = self.is_too_old(case)
        if lane is Lane.GUESS and not too_old and (allowed or await claim.is_open(self._db, config)):
            return await self._claim(case)
        if not allowed:
            if state is not State.OVERHEARD:
                access.log_stranger(event.chat.parent, event.sender.id, event.sender.name, event.private)
            return Refusal(NOT_ALLOWED)
        if too_old:
            return Refusal("not addressed") if state is State.OVERHEARD else self._missed(case)
        return self._over_limit(case, state, lane)

    def is_too_old(self, case: Case) -> bool:
        oldest = time.time() - 3600 * self._settings.config.limits.catch_up_hours
        return case.arrival.kind == "message" and case.event.sent_at < oldest

    async def _claim(self, case: Case) -> Refusal:
        """Right or wrong, the code goes no further, so it is neither stored nor shown to the model."""
        config, event = self._settings.config, case.event
        if over := case.minutes.overrun(config.limits, Lane.GUESS):
            return self.tell_once(case, over)
        if await claim.is_open(self._db, config) and await claim.spend(self._db, claim.offered_code(event) or ""):
            account, name = access.account(event), access.plain_name(event.sender)
            log.warning("%r (%s) has claimed the bot and is its admin.", name, account)
            changes = accounts.make_admin(account, case.person, name)
            return Refusal("a claim that succeeded", self.say(case, "claim_done"), changes)
        counted = case.minutes.count(config.limits, Lane.GUESS)
        return Refusal("a claim that failed", self.say(case, "claim_failed"), counted)

    def _missed(self, case: Case) -> Refusal:
        if case.record.told_of_missed:
            return Refusal(TOO_OLD)
        case.record.told_of_missed = True
        return Refusal(TOO_OLD, self.say(case, "missed", hours=f"{self._settings.config.limits.catch_up_hours:g}"))

    def _over_limit(self, case: Case, state: State, lane: Lane | None) -> Refusal | None:
        if case.event.chat.platform == "terminal":
            return None  # it waits for each answer, so it cannot flood; a turn over the budget ends by saying so
        over = case.over_budget if state is State.WAITING or lane is Lane.MESSAGE else None
        if not (over := over or (case.minutes.overrun(self._settings.config.limits, lane) if lane else None)):
            return None
        return Refusal(over.reason) if lane in (Lane.OVERHEARD, Lane.EDIT) else self.tell_once(case, over)

    def tell_once(self, case: Case, over: Overrun) -> Refusal:
        if over.reason in case.told:
            return Refusal(over.reason)
        notice = over.notice(self._settings, case.event.sender.locale)
        return Refusal(over.reason, notice, [over.mark_told(case.person)])

    def say(self, case: Case, phrase: str, **fields: object) -> str:
        return self._settings.wording.say(phrase, case.event.sender.locale, **fields)
