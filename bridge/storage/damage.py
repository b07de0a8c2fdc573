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
            if not (isinstance(error, UNDECODABLE) or is_unreadable(error)):
                raise
            damaged.append(listed["id"])
    return damaged


def is_unreadable(error: Exception) -> bool:
    """Whether the database itself could not make sense of what it has stored."""
    if isinstance(error, ExceptionGroup):
        return any(map(is_unreadable, error.exceptions))
    if type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError):  # it has no code if a text is not UTF-8
        return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF == sqlite3.SQLITE_CORRUPT
    return str(getattr(error, "sqlstate", "")).startswith(POSTGRES_INTERNAL)
