"""Fills the index, never during a plain turn: before a search, and for long conversations in the background."""

import asyncio
import hashlib
import json
import time
from collections.abc import Iterable, Sequence

from bridge.api import Database, Row, Statement, StoredTable, search_terms
from bridge.features.archive.lines import SHELVES, Shelf, words_of

ROWS_AT_ONCE = 100
CHARACTERS_AT_ONCE = 20_000  # in one transaction, which every turn's next write may have to wait for
LONG_BACKLOG = 1000  # rows

# A JSON array, as a table with the column `value`.
NUMBERS = {"sqlite": "json_each(?)", "postgres": "unnest(translate(?, '[]', '{}')::bigint[]) AS value"}
_THROUGH = "coalesce((SELECT through FROM indexed_rows WHERE conversation = {} AND shelf = ?), 0)"

TABLES = [
    StoredTable("indexed_rows", "conversation", personal=False, derived=True),
    *(StoredTable(shelf.terms, "line", personal=False, derived=True) for shelf in SHELVES),
]


def hashed(conversation: str, terms: Iterable[str]) -> list[int]:
    """Each conversation has terms of its own, so a search never walks past another's rows."""
    digests = (hashlib.blake2b(f"{conversation} {term}".encode(), digest_size=6).digest() for term in terms)
    return [int.from_bytes(digest, signed=True) for digest in digests]


async def catch_up(db: Database, conversation: str, shelf: Shelf, *, leisurely: bool = False) -> None:
    """Safe to interrupt, and to run in several workers at once."""
    sql = f"{shelf.select} WHERE conversation = ? AND id > {_THROUGH.format('?')} ORDER BY id LIMIT {ROWS_AT_ONCE}"
    while rows := await db.read(sql, conversation, conversation, shelf.table):
        began = time.monotonic()
        await db.write(*await asyncio.to_thread(_additions, db.dialect, conversation, shelf, rows))
        if leisurely:
            await asyncio.sleep(time.monotonic() - began)


async def catch_up_long(db: Database) -> None:
    for shelf in SHELVES:
        behind = await db.for_scans().read(
            f"SELECT conversation FROM (SELECT conversation FROM {shelf.table} GROUP BY conversation"
            f" HAVING count(*) > ?) AS long WHERE (SELECT count(*) FROM {shelf.table}"
            f" WHERE conversation = long.conversation AND id > {_THROUGH.format('long.conversation')}) > ?",
            *(LONG_BACKLOG, shelf.table, LONG_BACKLOG),
        )
        for row in behind:
            await catch_up(db, row["conversation"], shelf, leisurely=True)


def _additions(dialect: str, conversation: str, shelf: Shelf, rows: Sequence[Row]) -> list[Statement]:
    """A row that has been edited or deleted since it was read gets no terms."""
    lock = " FOR SHARE" if dialect == "postgres" else ""
    add = (
        f"INSERT INTO {shelf.terms} (term, line) SELECT value, own.id FROM"
        f" (SELECT id FROM {shelf.table} WHERE id = ? AND {shelf.text} = ?{lock}) AS own, {NUMBERS[dialect]}"
        " WHERE true ON CONFLICT DO NOTHING"
    )
    statements, size = [], 0
    for row in rows:
        terms = hashed(conversation, set(search_terms(words_of(row))))
        statements.append(Statement(add, (row["id"], row["text"], json.dumps(terms))))
        if (size := size + len(row["text"])) > CHARACTERS_AT_ONCE:
            break
    advance = (
        f"INSERT INTO indexed_rows (conversation, shelf, through) SELECT ?, ?, id FROM {shelf.table}"
        " WHERE conversation = ? AND id <= ? ORDER BY id DESC LIMIT 1"
        " ON CONFLICT (conversation, shelf) DO UPDATE SET through = excluded.through"
    )
    last = rows[len(statements) - 1]["id"]
    return [*statements, Statement(advance, (conversation, shelf.table, conversation, last))]
