"""Deletes or blanks many rows, a few at a time, so that no turn waits long behind it."""

import asyncio
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from bridge.storage.database import Database, Statement, marks

T = TypeVar("T")

FOUND_AT_ONCE = 20_000
BATCH, FILE_BATCH = 200, 5


class Purge(NamedTuple):
    table: str
    key: str  # an index starts with this column
    where: str
    params: Sequence[Any] = ()
    changes: str = ""  # in place of deleting; a changed row must no longer meet `where`


async def purge(db: Database, rule: Purge) -> None:
    table, key, where, params, changes = rule
    action = f"UPDATE {table} SET {changes}" if changes else f"DELETE FROM {table}"
    while True:
        found = await db.for_scans().read(f"SELECT {key} FROM {table} WHERE {where} LIMIT {FOUND_AT_ONCE}", *params)
        for keys in in_groups((row[key] for row in found), FILE_BATCH if table == "files" else BATCH):
            began = time.monotonic()
            await db.write(Statement(f"{action} WHERE {key} IN ({marks(keys)}) AND {where}", (*keys, *params)))
            await asyncio.sleep(time.monotonic() - began)  # SQLite keeps no queue of the processes that want to write
        if len(found) < FOUND_AT_ONCE:
            return


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    left = iter(items)
    while group := list(itertools.islice(left, size)):
        yield group
