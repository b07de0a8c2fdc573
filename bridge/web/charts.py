"""The figures behind the dashboard's charts."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from zoneinfo import ZoneInfo

from bridge.storage import reports
from bridge.storage.database import Database, Row
from bridge.web.views import Json

HOURS, DAYS = 24, 30
SETTLED_AFTER = 300  # seconds; a turn's row is written a little after the time that it gives


@dataclass(frozen=True, slots=True)
class Period:
    start: float
    endings: dict[str, int]
    median: float | None
    p95: float | None


class Charts:
    """A period that is over cannot gain turns, so it is counted once."""

    def __init__(self) -> None:
        self._settled: dict[str, dict[tuple[float, float], Period]] = {}

    async def figures(self, db: Database, timezone: str) -> Json:
        now = datetime.now(ZoneInfo(timezone))
        hour = now.replace(minute=0, second=0, microsecond=0)
        hours = [hour.timestamp() + 3600 * offset for offset in range(1 - HOURS, 2)]
        days = [hour.replace(hour=0) + timedelta(days=offset) for offset in range(1 - DAYS, 2)]
        return {
            "timezone": timezone,
            "hours": await self._periods(db, "hours", hours),
            "days": await self._periods(db, "days", [day.timestamp() for day in days]),
        }

    async def _periods(self, db: Database, scale: str, edges: list[float]) -> list[Period]:
        known, settled_before = self._settled.get(scale, {}), time.time() - SETTLED_AFTER
        periods = {
            span: known.get(span) or _summary(span[0], await reports.turns_ended(db, *span)) for span in pairwise(edges)
        }
        self._settled[scale] = {span: period for span, period in periods.items() if span[1] < settled_before}
        return list(periods.values())


def _summary(start: float, rows: list[Row]) -> Period:
    endings, lengths = Counter[str](), Counter[float]()
    for row in rows:
        endings[row["ending"]] += row["turns"]
        lengths[row["tenths"] / 10] += row["turns"]
    seconds = sorted(lengths)
    ranks = list(zip(seconds, accumulate(lengths[length] for length in seconds), strict=True))
    median, p95 = (next((s for s, rank in ranks if rank >= share * ranks[-1][1]), None) for share in (0.5, 0.95))
    return Period(start, dict(endings), median, p95)
