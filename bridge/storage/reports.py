"""Reads for an admin, which may be long and must not hold up a turn."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from bridge.storage.database import Database, Row, Statement, marks
from bridge.storage.inbox import OPEN

PAGE_ROWS = 25
REPLY = "COALESCE(turn_id, subject, nonce)"  # what the parcels of one reply have in common


class Reports:
    """One at a time."""

    def __init__(self, db: Database) -> None:
        self._db, self._turn = db.for_scans(), asyncio.Lock()

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[Database]:
        async with self._turn:
            yield self._db


class ResultPage(NamedTuple):
    rows: list[Row]  # of one page
    total: int


async def page_of(db: Database, select: Statement, order: str, page: int, *, is_short: bool = False) -> ResultPage:
    """Pages count from 1. A short list costs less to hold whole, and count, than to find a second time."""
    listed, skipped = f"FROM ({select.sql}) AS listed", (page - 1) * PAGE_ROWS
    shown = f"SELECT *{', count(*) OVER () AS total' if is_short else ''} {listed}"
    rows = await db.read(f"{shown} ORDER BY {order} LIMIT ? OFFSET ?", *select.params, PAGE_ROWS, skipped)
    if is_short and rows:
        return ResultPage(rows, rows[0]["total"])
    if len(rows) < PAGE_ROWS and (rows or not skipped):
        return ResultPage(rows, skipped + len(rows))
    return ResultPage(rows, (await db.read(f"SELECT count(*) AS total {listed}", *select.params))[0]["total"])


async def open_work(db: Database, page: int) -> ResultPage:
    """The messages, turns and replies that are not done, oldest first."""
    work = (
        "SELECT 'message' AS kind, event_id AS id, chat, state, NULL AS reason, 0 AS parcels, received_at AS at"
        f" FROM inbox WHERE {OPEN}"
        " UNION ALL SELECT 'turn', id, chat, state, NULL, 0, started_at FROM turns WHERE state <> 'finished'"
        " UNION ALL SELECT 'send', max(turn_id), chat, 'pending', max(reason), count(*), min(created_at)"
        f" FROM outbox WHERE state = 'pending' GROUP BY chat, {REPLY}"
    )
    return await page_of(db, Statement(work), "at", page)


async def open_counts(db: Database) -> Row:
    (row,) = await db.read(
        f"SELECT (SELECT count(*) FROM inbox WHERE {OPEN}) AS messages,"
        " (SELECT count(*) FROM turns WHERE state <> 'finished') AS turns,"
        " (SELECT count(*) FROM outbox WHERE state = 'pending') AS sends"
    )
    return row


_TENTHS = "round((finished_at - started_at) * 10) AS tenths, count(*) AS turns"
_ENDED = "FROM turns WHERE finished_at >= ? AND finished_at < ?"


def turns_ended(start: float, end: float) -> Statement:
    """How many had each ending and each length, in tenths of a second."""
    return Statement(f"SELECT ending AS name, {_TENTHS} {_ENDED} GROUP BY 1, 2", (start, end))


def turns_by_model(start: float, end: float) -> Statement:
    return Statement(f"SELECT COALESCE(model, '') AS name, {_TENTHS} {_ENDED} GROUP BY 1, 2", (start, end))


async def turns_by_person(db: Database, start: float, end: float, people: Sequence[str]) -> list[Row]:
    sql = f"SELECT person AS name, {_TENTHS} {_ENDED} AND person IN ({marks(people)}) GROUP BY 1, 2"
    return await db.read(sql, start, end, *people)
