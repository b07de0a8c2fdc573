"""What the rest of the engine may assume of a database."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence, Sized
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from bridge.common.errors import AdminError
from bridge.storage.cluster import Cluster

T = TypeVar("T")


class Statement(NamedTuple):
    sql: str  # portable SQL with `?` placeholders
    params: Sequence[Any] = ()
    after: Callable[[], object] | None = None  # called once it is committed


class Row(Protocol):
    def __getitem__(self, column: str | int, /) -> Any: ...

    def keys(self) -> Iterable[str]: ...


class Query(NamedTuple, Generic[T]):
    """A read that can share its trip to the database with others: `result` gets each statement's rows."""

    statements: Sequence[Statement]
    result: Callable[[list[list[Row]]], T]


class EngineRunning(AdminError):
    pass


class NoRoom(Exception):
    """A write is too large for the space that is left. Smaller ones still succeed."""


class Database(ABC):
    dialect: str

    def __init__(self) -> None:
        self.trouble: str | None = None  # why writes are waiting, if they are
        self.cluster = Cluster()
        self._subscribers: defaultdict[str, list[Callable[[str], object]]] = defaultdict(list)

    def subscribe(self, topic: str, hear: Callable[[str], object]) -> None:
        self._subscribers[topic].append(hear)

    def publish(self, topic: str, text: str) -> None:
        """Tell the subscribers in every process that shares the database. It is not stored, and can be missed."""
        for hear in self._subscribers[topic]:
            hear(text)

    @abstractmethod
    def write(self, *statements: Statement) -> Awaitable[list[list[Row]]]:
        """One transaction, which is on disk when the result arrives: each statement's rows.

        Writes commit in the order of these calls, even if the caller is cancelled. While the disk is full or the
        database is locked, they wait. One that is too large for a disk that is not yet full raises `NoRoom`.
        """

    @abstractmethod
    async def read_all(self, *statements: Statement) -> list[list[Row]]: ...

    async def read(self, sql: str, *params: Any) -> list[Row]:
        return (await self.read_all(Statement(sql, params)))[0]

    async def read_row(self, sql: str, *params: Any) -> Row | None:
        """The first, if there is any."""
        return next(iter(await self.read(sql, *params)), None)

    async def read_value(self, sql: str, *params: Any) -> Any | None:
        """The first row's first column."""
        return next((row[0] for row in await self.read(sql, *params)), None)

    async def ask(self, query: Query[T]) -> T:
        return query.result(await self.read_all(*query.statements))

    def for_scans(self) -> "Database":
        """The same database, for reads that may be long. Other reads do not queue behind those."""
        return self

    async def backup(self, target: Path) -> None:
        raise AdminError("Back up PostgreSQL with its own pg_dump, which is safe while the bot runs.")

    @abstractmethod
    async def close(self) -> None: ...


def together(queries: Sequence[Query[T]]) -> Query[list[T]]:
    def results(answers: list[list[Row]]) -> list[T]:
        left = iter(answers)
        return [query.result([next(left) for _ in query.statements]) for query in queries]

    return Query([statement for query in queries for statement in query.statements], results)


def union(*selects: Statement) -> Statement:
    params = [value for select in selects for value in select.params]
    return Statement(" UNION ".join(select.sql for select in selects), params)


def marks(values: Sized) -> str:
    """A placeholder for each value. After IN, none matches nothing."""
    return ", ".join("?" * len(values)) or "NULL"


def insert(table: str, on_conflict: str = "", /, **columns: Any) -> Statement:
    return Statement(_insertion(table, on_conflict, *columns), tuple(columns.values()))


@lru_cache(maxsize=256)
def _insertion(table: str, on_conflict: str, *columns: str) -> str:
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(columns)})"
    return f"{sql} ON CONFLICT {on_conflict}" if on_conflict else sql


def update(table: str, key: str, value: Any, /, **columns: Any) -> Statement:
    return Statement(f"UPDATE {table} SET {' = ?, '.join(columns)} = ? WHERE {key} = ?", (*columns.values(), value))


def upsert(table: str, key: str, /, **columns: Any) -> Statement:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name != key)
    return insert(table, f"({key}) DO UPDATE SET {changes}", **columns)
