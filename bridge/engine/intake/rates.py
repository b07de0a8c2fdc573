"""Limits for each minute. A minute opens with its first event, and an event counts where it was sent."""

from dataclasses import dataclass

from bridge.config.schema import Limits
from bridge.engine.hooks.verdicts import Overrun
from bridge.storage import minutes
from bridge.storage.database import Row, Statement
from bridge.storage.minutes import EVERYONE, MINUTE, Lane

FIXED = {Lane.GUESS: 5, Lane.REFUSED: 20}
LEAST_BESIDE_MESSAGES = 30
# Only a flood needs refusing: a room's backlog is merged, and an overheard line that is refused leaves a gap.
LEAST = {Lane.RELAYED: 600, Lane.OVERHEARD: 120}


@dataclass(frozen=True, slots=True)
class Minutes:
    """The minutes around one event."""

    person: str
    sent_at: float
    rows: list[Row]

    def overrun(self, limits: Limits, lane: Lane) -> Overrun | None:
        for whose, most in self._quotas(limits, lane):
            opened_at, used = self._find(whose, lane)
            if used >= most:
                phrase, scope = ("limit_total_minute", "overall ") if whose == EVERYONE else ("limit_minute", "")
                return Overrun(f"over the {scope}limit of {most} {lane} a minute", phrase, most, opened_at + MINUTE)
        return None

    def count(self, limits: Limits, lane: Lane) -> list[Statement]:
        return [minutes.count(whose, lane, self._find(whose, lane)[0]) for whose, _ in self._quotas(limits, lane)]

    def _quotas(self, limits: Limits, lane: Lane) -> list[tuple[str, int]]:
        own = limits.messages_per_minute
        if lane is Lane.MESSAGE:
            quotas = [(self.person, own), (EVERYONE, limits.total_messages_per_minute)]
        else:
            least = LEAST.get(lane, LEAST_BESIDE_MESSAGES)
            quotas = [(self.person, FIXED.get(lane) or (own and max(own, least)))]
        return [(whose, most) for whose, most in quotas if most]

    def _find(self, whose: str, lane: Lane) -> tuple[float, int]:
        rows = (row for row in self.rows if row["person"] == whose and row["lane"] == lane)
        return next(((row["opened_at"], row["used"]) for row in rows), (self.sent_at, 0))
