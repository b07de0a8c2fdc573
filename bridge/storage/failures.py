"""Turns that gave no answer and replies that were given up, until an admin has retried or acknowledged them."""

from collections.abc import Collection

from bridge.storage.database import Database, Row, Statement, marks
from bridge.storage.purging import Purge, purge
from bridge.storage.reports import REPLY, ResultPage, page_of
from bridge.storage.states import ParcelState, transition
from bridge.storage.transcript import MARKER

# It begins word for word as the index turns_failed does, or SQLite would not use that.
_TURN = """ending NOT IN ('answered', 'stopped') AND ending <> 'quiet' AND NOT EXISTS (
    SELECT 1 FROM inbox AS asked JOIN inbox AS again ON again.event_id = asked.event_id AND again.id > asked.id
    WHERE asked.turn_id = turns.id AND again.chat = asked.chat
    AND again.kind LIKE 'retry%' AND again.state <> 'ignored')"""
# A refused upload counts if a notice went in its place. Otherwise it was a long reply, which went as bubbles.
_SEND = "state = 'failed' AND (kind IN ('send', 'replace') OR (kind = 'upload' AND message_id IS NOT NULL))"
_LISTED = (
    "SELECT 'turn' AS kind, id, id AS turn_id, chat, NULL AS reason, 0 AS parcels, finished_at AS at"
    f" FROM turns WHERE {_TURN} AND acknowledged IS NULL"
    f" UNION ALL SELECT 'send', {REPLY}, max(turn_id), min(chat), max(reason), count(*), max(settled_at)"
    f" FROM outbox WHERE {_SEND} AND acknowledged IS NULL GROUP BY 2"
)


async def latest(db: Database, page: int = 1) -> ResultPage:
    return await page_of(db, Statement(_LISTED), "at DESC, kind", page)


async def until(db: Database, moment: float) -> list[Row]:
    """Oldest first."""
    return await db.read(f"SELECT kind, turn_id FROM ({_LISTED}) AS listed WHERE at <= ? ORDER BY at", moment)


async def turn(db: Database, turn_id: str) -> Row | None:
    return await db.read_row(f"SELECT * FROM turns WHERE id = ? AND {_TURN}", turn_id)


async def started_anew_at(db: Database, conversation: str) -> float:
    sql = "SELECT at FROM transcript WHERE conversation = ? AND role = ? ORDER BY id DESC LIMIT 1"
    return next((float(row["at"]) for row in await db.read(sql, conversation, MARKER)), 0)


async def sends(db: Database, turn_id: str) -> list[Row]:
    rows = await db.read(f"SELECT id, chat FROM outbox WHERE {_SEND} AND turn_id = ?", turn_id)
    return sorted(rows, key=lambda row: row["id"])  # in SQL, that would pass over the index of failed sends


def mark_resent(send: Row) -> Statement:
    return transition(ParcelState.RESENT, "id", send["id"])


async def undelivered(db: Database, turn_ids: Collection[str]) -> dict[str, Row]:
    """For each reply that has not arrived whole, how many of its parcels have failed or else are pending, and why."""
    select = (
        "SELECT turn_id, chat, state, max(reason) AS reason, count(*) AS parcels FROM outbox"
        f" WHERE {{}} AND turn_id IN ({marks(turn_ids)}) GROUP BY 1, 2, 3"
    )
    kinds = ("state = 'pending' AND kind IN ('send', 'replace', 'upload')", _SEND)
    found = await db.read_all(*(Statement(select.format(kind), list(turn_ids)) for kind in kinds))
    return {row["turn_id"]: row for rows in found for row in rows}


async def acknowledge(db: Database, batch: str, moment: float, only: tuple[str, str] | None = None) -> None:
    """Takes off the list what had failed by then, or `only` the entry of that kind and id. `batch` is an id of ours."""
    for kind, table, failed, at, key in (
        ("turn", "turns", _TURN, "finished_at + 0", "id"),  # the sum keeps SQLite off the index of all turns
        ("send", "outbox", _SEND, "settled_at", REPLY),
    ):
        if not only or only[0] == kind:
            chosen, value = (f"{key} = ?", only[1]) if only else (f"{at} <= ?", moment)
            where = f"{failed} AND acknowledged IS NULL AND {chosen}"
            await purge(db, Purge(table, "id", where, [value], f"acknowledged = '{batch}'"))


async def list_again(db: Database, batch: str) -> None:
    for table, failed in (("turns", _TURN), ("outbox", _SEND)):
        await purge(db, Purge(table, "id", f"{failed} AND acknowledged = ?", [batch], "acknowledged = NULL"))
