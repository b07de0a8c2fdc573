"""What an admitted person says in a room is copied to its other sides, even if the assistant will not take it."""

from dataclasses import replace

from bridge.config.settings import Settings
from bridge.intake import access
from bridge.intake.case import Case, Refusal
from bridge.intake.judge import Judge
from bridge.intake.rates import Lane
from bridge.rooms.relay import Relay
from channels.messages import Chat


class Relaying:
    def __init__(self, settings: Settings, judge: Judge, relay: Relay) -> None:
        self._settings, self._judge, self._relay = settings, judge, relay

    async def enter(self, case: Case) -> tuple[list[Chat], Refusal | None]:
        """Puts the room and the copies in the case. Returns the sides that get one, or the refusal of a flood."""
        limits = self._settings.config.limits
        case.room = self._relay.room_of(case.record)
        if not (case.room and self._is_for_all_sides(case)):
            return [], None
        if case.event.kind != "delete" and (over := case.minutes.overrun(limits, Lane.RELAYED)):
            return [], self._judge.tell_once(case, over)
        event, answered = await self._relay.traced(case.event)
        case.arrival = replace(case.arrival, event=replace(event, markdown=None))
        sides = await self._relay.other_sides(case.record, case.conversation)
        if not (copies := await self._relay.copy(event, case.person, sides, answered)):
            return [], None
        case.copies = [*copies, *case.minutes.count(limits, Lane.RELAYED)]
        return sides, None

    def _is_for_all_sides(self, case: Case) -> bool:
        event = case.event
        if case.arrival.kind != event.kind or event.sender.is_bot or self._judge.is_command(event):
            return False
        if event.kind == "delete":
            return True  # it may not say whose it is
        if not access.is_allowed(self._settings.config, case.record, event.sender, case.role):
            access.log_stranger(event.chat.parent, event.sender.id, event.sender.name, private=False)
            return False
        return not self._judge.is_too_old(case)
