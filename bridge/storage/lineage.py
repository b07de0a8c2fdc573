"""Notices that the database is a copy from an earlier time. Moving it, with all that is in its folder, is no restore.

SQLite      A backup carries a mark. For any other copy, a count in the database is behind that in a file beside it.
PostgreSQL  A row notes which transaction wrote it, in which table and on which timeline. A restore changes one of them.
"""

import asyncio
import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.common.files import written_whole
from bridge.storage import restores
from bridge.storage.database import Database, Statement, upsert
from channels.backoff import at_most

log = logging.getLogger(__name__)

ADVANCE_SECONDS = 30
WRITE_SECONDS = 2
_MARK, _UNMARK = "PRAGMA user_version = 1", "PRAGMA user_version = 0"
_TABLE = "'lineage'::regclass::oid::text"
_UNSTAMPED = 8  # the last migration of the versions that kept no lineage


def mark_as_copy(path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute(_MARK)


def mark_if_copy(path: Path) -> None:
    """Older backups have no mark, but unlike a live database they are not in WAL mode. Opening one changes that."""
    if not os.path.isfile(path):
        return
    # Whoever opens it next reports a fault.
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as connection:
        in_use = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'inbox'").fetchall()
        if in_use and connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
            connection.execute(_MARK)


class Generations:
    """The count goes up in the database first, so the file beside it is ahead only of a copy."""

    def __init__(self, db: Database, path: Path) -> None:
        self._db, self._file = db, Path(f"{path.resolve()}.generation")
        self._count = 0

    @contextlib.asynccontextmanager
    async def kept(self, *, is_new: bool) -> AsyncIterator[None]:
        stored, (mark,) = await self._db.read_all(
            Statement("SELECT generation FROM lineage"), Statement("PRAGMA user_version")
        )
        inside, beside = stored[0]["generation"] if stored else 0, self._beside()
        self._count = max(inside, beside)
        if mark["user_version"] or (inside < beside and not is_new):
            await self._advance(await restores.record(self._db, str(self._count)), Statement(_UNMARK))
        else:
            await (self._advance() if is_new else self._try_to_advance())
        advancing = asyncio.create_task(self._keep_advancing())
        try:
            yield
        finally:
            advancing.cancel()
            await self._try_to_advance()

    async def _try_to_advance(self) -> None:
        """A full disk must keep the bot neither from starting nor from stopping."""
        await at_most(0 if self._db.trouble else WRITE_SECONDS, self._advance())

    def _beside(self) -> int:
        try:
            return int(self._file.read_text("ascii"))
        except (OSError, ValueError):
            return 0

    async def _keep_advancing(self) -> None:
        while True:
            await asyncio.sleep(ADVANCE_SECONDS)
            await self._advance()

    async def _advance(self, *more: Statement) -> None:
        self._count = count = self._count + 1
        await self._db.write(*more, upsert("lineage", "id", id=1, generation=count, at=time.time()))
        await asyncio.to_thread(self._write_beside, count)

    def _write_beside(self, count: int) -> None:
        try:
            with written_whole(self._file) as draft:
                draft.write_text(str(count), "ascii")
        except OSError as error:
            log.warning("Cannot write %s, by which a restore is noticed: %s", self._file, error.strerror)


async def check_postgres(db: Database) -> None:
    """Workers that start together record the same restore, which is stored once."""
    timeline = await _timeline(db)
    rows = await db.read(f"SELECT identity, xmin::text || ' ' || {_TABLE} || ?::text AS actual FROM lineage", timeline)
    if rows and rows[0]["identity"] == rows[0]["actual"]:
        return
    restore_id = rows[0]["actual"] if rows else "unstamped"
    found = [await restores.record(db, restore_id)] if rows or await _was_loaded(db) else []
    stamp = Statement(
        f"INSERT INTO lineage VALUES (1, 0, (txid_current() % 4294967296)::text || ' ' || {_TABLE} || ?::text, ?)"
        " ON CONFLICT (id) DO UPDATE SET identity = excluded.identity, at = excluded.at",
        (timeline, time.time()),
    )
    await db.write(*found, stamp)


async def _timeline(db: Database) -> str:
    """Recovery to a point in time starts a new one. So does promoting a standby, which may lack the last commits."""
    from asyncpg import PostgresError

    try:
        return f" {(await db.read('SELECT pg_walfile_name(pg_current_wal_lsn()) AS name'))[0]['name'][:8]}"
    except PostgresError:  # a hosted server may withhold it
        return ""


async def _was_loaded(db: Database) -> bool:
    """Each migration ran in a transaction of its own, whereas a dump's rows are loaded in one."""
    (row,) = await db.read("SELECT count(DISTINCT xmin::text) AS count FROM migrations WHERE version <= ?", _UNSTAMPED)
    return bool(row["count"] == 1)
