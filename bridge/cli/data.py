"""`backup` and `snapshot`."""

import asyncio
import contextlib
import sqlite3
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from bridge.config.settings import Settings
from bridge.errors import AdminError
from bridge.ids import new_id
from bridge.storage import inbox, snapshot_files
from bridge.storage.database import Database, EngineRunning
from bridge.storage.opening import open_database
from bridge.storage.snapshot_files import FileSnapshots, written_whole
from bridge.storage.snapshots import DamagedSnapshot, DatabaseSnapshots, Snapshot
from channels.messages import Chat, Incoming, Sender

ENGINE_WAIT = 30


async def backup(settings: Settings, arguments: Namespace) -> None:
    target: Path = arguments.file
    if target.exists():
        raise AdminError(f"{target} exists already. Name a new file.")
    try:
        async with open_database(settings.config.storage) as db:
            with written_whole(target) as draft:
                await db.backup(draft)
    except (OSError, sqlite3.Error) as error:
        raise AdminError(f"Cannot write {target}: {getattr(error, 'strerror', error)}") from None
    print(f"Saved {target}.")


async def snapshot(settings: Settings, arguments: Namespace) -> None:
    try:
        await (_export if arguments.action == "export" else _import)(settings, arguments.folder, arguments.conversation)
    except (OSError, DamagedSnapshot) as error:
        raise AdminError(str(error)) from None


async def _export(settings: Settings, folder: Path, only: str | None) -> None:
    files, count, damaged = FileSnapshots(folder), 0, []
    async with open_database(settings.config.storage) as db:
        live = DatabaseSnapshots(db)
        for conversation in [only] if only else await live.conversations():
            try:
                if saved := await live.load(conversation):
                    await files.save(saved)
                    count += 1
            except DamagedSnapshot as error:
                damaged.append(f"Skipped: {error}.")
    print(f"Exported {count} to {folder}.")
    if damaged or (only and not count):
        raise AdminError("\n".join(damaged) or f"There is no conversation {only}.")


async def _import(settings: Settings, source: Path, only: str | None) -> None:
    """Every file is read before any is stored, so that a bad one changes nothing."""
    read = [snapshot_files.read(path) for path in (sorted(source.glob("*.json")) if source.is_dir() else [source])]
    if not (chosen := [saved for saved in read if only in (None, saved.conversation_id)]):
        raise AdminError(f"{source} holds no snapshot{f' of {only}' if only else ''}.")
    conversation, copies = Counter(saved.conversation_id for saved in chosen).most_common(1)[0]
    if copies > 1:
        raise AdminError(f"{source} holds {copies} snapshots of {conversation}. Keep one, or name its file.")
    try:
        async with open_database(settings.config.storage, as_engine=True) as db:
            await asyncio.gather(*map(DatabaseSnapshots(db).save, chosen))
    except EngineRunning:
        async with open_database(settings.config.storage) as db:
            await _through_engine(db, chosen)
    print(f"Imported {len(chosen)}.")


async def _through_engine(db: Database, chosen: list[Snapshot]) -> None:
    """A live turn holds its snapshot in memory, and would write over one that was stored behind its back."""
    chat = Chat("cli", new_id())
    requests = []
    for number, saved in enumerate(chosen):
        event = Incoming(chat, str(number), Sender("admin"), snapshot_files.encode(saved).decode(), time.time())
        requests.append(
            inbox.add(inbox.Arrival(event, "", inbox.IMPORT), inbox.State.CONTROL, saved.conversation_id, "")
        )
    await db.write(*requests)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(ENGINE_WAIT):
            while await inbox.has_controls(db, chat):
                await asyncio.sleep(0.1)
            return
    raise AdminError("The running bot has not taken the snapshots yet. They stay queued for it.")
