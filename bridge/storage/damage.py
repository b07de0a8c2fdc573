"""Finds the rows that make a read fail."""

import sqlite3
from collections.abc import Callable
from typing import Any

from bridge.storage.database import Database, Row, Statement

UNDECODABLE = (ValueError, TypeError, LookupError, AttributeError)
POSTGRES_INTERNAL = "XX"  # the class of errors that includes corrupt data


async def damaged_rows(
    db: Database, table: str, which: Statement, decode: Callable[[Row], object] = lambda _: None
) -> list[Any]:
    """The `id` of each row that meets the condition, and cannot be read or decoded. Each takes a read of its own."""
    damaged = []
    for listed in await db.read(f"SELECT id FROM {table} WHERE {which.sql}", *which.params):
        try:
            for row in await db.read(f"SELECT * FROM {table} WHERE id = ?", listed["id"]):
                decode(row)
        except Exception as error:
            if not _is_damage(error):
                raise
            damaged.append(listed["id"])
    return damaged


def _is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.DatabaseError):  # it has no code if a text is not UTF-8
        return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF == sqlite3.SQLITE_CORRUPT
    return isinstance(error, UNDECODABLE) or str(getattr(error, "sqlstate", "")).startswith(POSTGRES_INTERNAL)
