"""Makes an SQLite table anew without the rows on a damaged page, which can be neither read nor deleted."""

import logging
import sqlite3
from collections.abc import Sequence

from bridge.storage.database import Database, Statement

log = logging.getLogger(__name__)


async def replant(db: Database, table: str, sound_ids: Statement, changes: Sequence[Statement]) -> None:
    """Keeps the rows that the SELECT gives, which must need only an index. `changes` are committed with that."""
    schema = await db.read(
        "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type <> 'table'", table
    )
    create, *indexes = (Statement(row["sql"]) for row in schema)
    await db.write(
        Statement(f"CREATE TABLE replanted AS SELECT * FROM {table} WHERE id IN ({sound_ids.sql})", sound_ids.params),
        # DROP TABLE would walk the damaged page.
        Statement("PRAGMA writable_schema = ON"),
        Statement("DELETE FROM sqlite_master WHERE tbl_name = ?", (table,)),
        Statement("PRAGMA writable_schema = RESET"),
        create,
        Statement(f"INSERT INTO {table} SELECT * FROM replanted"),
        Statement("DROP TABLE replanted"),
        *indexes,
        *changes,
    )
    try:
        await db.read("VACUUM")
    except sqlite3.Error as error:
        log.error("The old pages of %s stay in the file, out of an erasure's reach, until a VACUUM: %s", table, error)
