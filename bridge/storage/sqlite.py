"""SQLite, with one engine on each file."""

import asyncio
import contextlib
import math
import os
import shutil
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import aiosqlite
import filelock

from bridge.common.errors import AdminError
from bridge.storage.database import Database, EngineRunning, Statement
from bridge.storage.group_commit import CannotWrite, GroupCommit, OutOfSpace, Results, room_needed

T = TypeVar("T")

PASSING_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}
SPACE_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}  # the latter for a quota, or a limit on a file's size
BUSY_SECONDS = 1
WAL_BYTES = 8_000_000  # what it shrinks to after a large write; twice its usual size
# For new files. A commit writes a whole page for each table and index that it touches, mostly for one short row.
PAGE_BYTES = 1024
QUICK_SECONDS, QUICK_VALUE_BYTES = 0.002, 256_000
STEPS_BETWEEN_CHECKS = 500


@contextlib.contextmanager
def engine_lock(path: Path) -> Iterator[None]:
    """Held by the one engine on a file. The system releases it when the process dies."""
    lock = filelock.FileLock(f"{path.resolve()}.lock", mode=0o600)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise EngineRunning(
            f"Another chatbridge is already running on {path}. Stop it, or give this one its own [storage] url."
        ) from None
    except OSError as error:
        raise AdminError(f"Cannot use {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def create_private(path: Path) -> None:
    """SQLite gives its side files the mode of the main one."""
    if not path.exists():
        os.close(os.open(path, os.O_CREAT, 0o600))
    elif not os.access(path, os.R_OK):  # SQLite would not say why
        raise PermissionError("this user may not read it. Give the file to the user who runs the bot.")
    elif path.is_file() and path.stat().st_mode & 0o077:
        path.chmod(0o600)


class _Connection(aiosqlite.Connection):
    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run many statements in one trip to the connection's thread; a trip costs more than a statement."""
        result: T = await self._execute(function, self._conn, *arguments)  # type: ignore[no-untyped-call]
        return result


class _QuickReader:
    """Reads on the event loop, since waking a thread costs several times what a look-up does."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, timeout=0, isolation_level=None, cached_statements=256)
        self._connection.row_factory = sqlite3.Row
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, QUICK_VALUE_BYTES)
        self._connection.set_progress_handler(lambda: time.thread_time() > self._deadline, STEPS_BETWEEN_CHECKS)
        self._deadline = 0.0
        self._waiting: list[tuple[Sequence[Statement], Results]] = []

    async def read_all(self, statements: Sequence[Statement]) -> Results | None:
        """None for a read that is slow, large or at fault, or would have to wait."""
        if not all(statement.sql.startswith("SELECT") for statement in statements):
            return None
        results: Results = []
        self._waiting.append((statements, results))
        await asyncio.sleep(0)  # so that a loop of reads lets other work go on, and other reads can join this one
        if self._waiting:
            self._read_waiting()
        return results or None

    def _read_waiting(self) -> None:
        """In one transaction, since each begins with file locks and, after any commit, with an empty page cache."""
        waiting, self._waiting, self._deadline = self._waiting, [], math.inf
        with contextlib.suppress(sqlite3.Error), self._connection:
            if sum(len(statements) for statements, _ in waiting) > 1:
                self._connection.execute("BEGIN")
            for statements, results in waiting:
                self._deadline = time.thread_time() + QUICK_SECONDS
                with contextlib.suppress(Exception):  # the thread raises it again, to the right caller
                    results += _run(self._connection, statements)

    def close(self) -> None:
        self._connection.close()


class Sqlite(GroupCommit):
    dialect = "sqlite"

    def __init__(self, path: Path, writer: _Connection, reader: _Connection) -> None:
        super().__init__()
        self._path, self._writer, self._reader, self._quick_reader = path, writer, reader, _QuickReader(path)

    @classmethod
    async def open(cls, path: Path) -> Self:
        try:
            create_private(path)
            writer, reader = (_Connection(lambda: _connect(path), iter_chunk_size=64) for _ in range(2))
            await writer
            await reader
        except (OSError, sqlite3.Error) as error:
            raise AdminError(f"Cannot open the database {path}: {error}") from None
        return cls(path, writer, reader)

    async def read_all(self, *statements: Statement) -> Results:
        return await self._quick_reader.read_all(statements) or await self._reader.call(_run, statements)

    def for_scans(self) -> Database:
        return _ScanConnections(self, self._path)

    async def backup(self, target: Path) -> None:
        await self.read("VACUUM INTO ?", str(target))

    async def close(self) -> None:
        await self._flush()
        self._quick_reader.close()
        await self._reader.close()
        await self._writer.close()

    async def _commit(self, writes: list[Sequence[Statement]]) -> Sequence[Results | Exception]:
        try:
            return await self._writer.call(_commit, writes, self._path)
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in SPACE_FAULTS:
                raise CannotWrite(str(error)) from None
            with contextlib.suppress(sqlite3.Error):  # the WAL still has the space that the write took
                await self._writer.call(_run, [Statement("PRAGMA wal_checkpoint(TRUNCATE)")])
            raise OutOfSpace(str(error)) from None


class _ScanConnections(Database):
    """The engine has one reading connection, so each read here gets its own."""

    dialect = Sqlite.dialect

    def __init__(self, db: Sqlite, path: Path) -> None:
        super().__init__()
        self._db, self._uri = db, f"{path.absolute().as_uri()}?mode=ro"

    def write(self, *statements: Statement) -> Awaitable[Results]:
        return self._db.write(*statements)

    async def read_all(self, *statements: Statement) -> Results:
        def read() -> Results:
            with contextlib.closing(sqlite3.connect(self._uri, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                return _run(connection, statements)

        return await asyncio.to_thread(read)

    async def close(self) -> None:
        """It keeps nothing open."""


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, cached_statements=256)
    connection.row_factory = sqlite3.Row
    connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
    (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
    connection.execute(f"PRAGMA wal_autocheckpoint = {WAL_BYTES // 2 // page_bytes}")
    return connection


def _run(connection: sqlite3.Connection, statements: Sequence[Statement]) -> Results:
    return [connection.execute(sql, params).fetchall() for sql, params, _ in statements]


def _check_space(path: Path, writes: list[Sequence[Statement]]) -> None:
    """A write that fits only the WAL would be committed, and then block every checkpoint."""
    with contextlib.suppress(OSError):
        if (needed := room_needed(writes)) and (free := shutil.disk_usage(path).free) < needed:
            raise OutOfSpace(f"the disk is full, with {free // 1_000_000} MB free")


def _commit(connection: sqlite3.Connection, writes: list[Sequence[Statement]], path: Path) -> list[Results | Exception]:
    _check_space(path, writes)
    faulty: dict[int, Exception] = {}
    while True:
        results: list[Results | Exception] = []
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            try:
                for index, statements in enumerate(writes):
                    results.append(faulty.get(index) or _run(connection, statements))
                return results
            except Exception as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in PASSING_FAULTS:
                    raise
                faulty[len(results)] = error
                connection.rollback()
