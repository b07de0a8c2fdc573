"""The periods that restores have lost. Anything that was open or sent before one ended may have been done already."""

import math
import time
from dataclasses import dataclass

from bridge.storage.database import Database, Row, Statement, insert, update
from bridge.storage.inbox import Request

CLOCK_SLACK = 3600
_LAST_KNOWN = (
    "SELECT max(at) AS at FROM (SELECT min(at) AS at FROM migrations UNION ALL SELECT at FROM lineage"
    " UNION ALL SELECT received_at FROM inbox WHERE id = (SELECT max(id) FROM inbox)) AS known"
)


@dataclass
class LatestRestore:
    at: float = -math.inf

    async def load(self, db: Database) -> None:
        """One that was noticed while the clock was far ahead would put every new message in doubt."""
        sql = "SELECT missing_until FROM restores WHERE missing_until < ?"
        self.at = max((row["missing_until"] for row in await db.read(sql, time.time() + CLOCK_SLACK)), default=self.at)

    def may_repeat(self, request: Request) -> bool:
        sent_at = request.event.sent_at
        latest = sent_at + 1 if sent_at == int(sent_at) else sent_at  # some platforms round down to the second
        return not request.overheard and min(latest, request.received_at) < self.at


async def record(db: Database, restore_id: str) -> Statement:
    (known,) = await db.read(_LAST_KNOWN)
    return insert("restores", "DO NOTHING", id=restore_id, missing_from=known["at"], missing_until=time.time())


async def untold(db: Database) -> list[Row]:
    return await db.read("SELECT * FROM restores WHERE told = 0 ORDER BY missing_until")


def told(restore: Row) -> Statement:
    return update("restores", "id", restore["id"], told=1)
