"""Tries what the config names: the database and the platforms. All is safe beside a running bot."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Awaitable

from bridge.app.plugins import loading
from bridge.common.errors import AdminError
from bridge.config.schema import Config, Storage
from bridge.storage import inspecting
from bridge.storage.migrating import NewerDatabase, Scripts, pending
from bridge.storage.opening import EmptyDatabase, open_database
from channels.checks import Checks, Finding, failed, ok, warning
from channels.messages import Chat

LEAST_FREE_BYTES = 100_000_000
MOST_SCANNED_BYTES = 1_000_000_000  # a scan cannot be cancelled
RESTORE = "Stop the bot and restore a backup, or correct url under [storage]."
UPGRADE = "Upgrade, or restore an older backup."
READ_ONLY = failed(
    "PostgreSQL does not let this user write.",
    "Point url under [storage] at the primary server, as the user who owns the database and its tables.",
)
SLOW = "Check its address, and that it is running. If it is only slow, give --seconds a larger number."


async def within(seconds: float | None, check: Awaitable[list[Finding]]) -> list[Finding]:
    """One check that hangs or breaks must not hide the others."""
    try:
        async with asyncio.timeout(seconds):
            return await check
    except TimeoutError:
        return [failed(f"No answer within {seconds:g} s.", SLOW)]
    except Exception as error:
        return [failed(f"The check broke off with {type(error).__name__}.", "Check that its address is the right one.")]


def platform_checks(config: Config, name: str) -> Checks | None:
    """An SDK is imported only if its platform is asked for."""
    with loading(name):
        return make(config.platforms[name]) if (make := config.specs[name].make_checks) else None


async def check_place(checks: Checks, place: Chat) -> list[Finding]:
    """[chats] may name a whole server too."""
    if not place.thread and await checks.is_server(place.id):
        return [ok("This is a whole server, so no single chat was tried.")]
    return await checks.explained(checks.check_chat(place))


async def check_database(storage: Storage, features: Scripts) -> list[Finding]:
    return await (_check_sqlite if storage.is_sqlite else _check_postgres)(storage, features)


async def _check_sqlite(storage: Storage, features: Scripts) -> list[Finding]:
    path = storage.path
    folder = next(parent for parent in path.parents if os.path.exists(parent))
    exists = os.path.exists(path)
    may_create = folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
    if not may_create or (exists and not os.access(path, os.R_OK | os.W_OK)):
        remedy = "Give the file and its folder to the user who runs the bot, or correct url under [storage]."
        return [failed(f"This user cannot write {path}.", remedy)]
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
        return [failed(f"Only {free // 1_000_000} MB are free in {folder}.", "Make room on that disk.")]
    if not exists:
        return [ok(f"The first start will create {path}.")]
    try:
        async with open_database(storage) as db:
            await pending(db, features)
            if path.stat().st_size > MOST_SCANNED_BYTES:
                return [warning(f"{path} opens, but is too large to scan here.", "Run PRAGMA quick_check in sqlite3.")]
            damage = await inspecting.sqlite_damage(db)
    except NewerDatabase as newer:
        return [failed(f"The database was written by a newer {newer.writer}.", UPGRADE)]
    except AdminError as error:
        return [failed(f"{error}.", RESTORE)]
    except sqlite3.Error as error:
        damage = str(error)
    return [failed(f"{path} is damaged: {damage}.", RESTORE) if damage else ok(f"{path} is sound.")]


async def _check_postgres(storage: Storage, features: Scripts) -> list[Finding]:
    try:
        async with open_database(storage) as db:
            await pending(db, features)
            if not await inspecting.postgres_takes_writes(db):
                return [READ_ONLY]
    except NewerDatabase as newer:
        return [failed(f"The database was written by a newer {newer.writer}.", UPGRADE)]
    except EmptyDatabase as empty:
        return [ok("PostgreSQL answers. The first start will create the tables.") if empty.may_fill else READ_ONLY]
    except AdminError as error:
        return [failed(str(error), "See that the server is running, and check url under [storage].")]
    return [ok("PostgreSQL answers and takes writes.")]
