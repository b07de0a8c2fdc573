"""`export` and `erase`."""

import base64
import json
import os
import sys
from argparse import Namespace
from typing import Any

from bridge.app.plugins import load_features
from bridge.cli.maintenance import open_chores, open_tables, warn_of_absent_plugins
from bridge.common.errors import AdminError
from bridge.engine.history.snapshot_files import portable
from bridge.engine.history.snapshots import DamagedSnapshot, DatabaseSnapshots
from bridge.engine.settings import Settings
from bridge.engine.turns.maintenance import ERASE
from bridge.storage import erasing, personal
from bridge.storage.database import Database
from bridge.storage.tables import StoredTable


async def export(settings: Settings, arguments: Namespace) -> None:
    stored = load_features(settings.config.plugins).registry.all_tables
    async with open_tables(settings) as db:
        await warn_of_absent_plugins(db, settings)
        names, tables = await _find(db, stored, arguments.account)
        remembered = {}
        for conversation, is_theirs in (await personal.conversations(db, names)).items():
            try:
                if is_theirs and (saved := await DatabaseSnapshots(db).load(conversation)):
                    remembered[conversation] = portable(saved)
            except DamagedSnapshot as error:
                print(f"Left out: {error}.", file=sys.stderr)
    for table in stored:
        rows = tables.pop(table.name, None)
        if rows and table.exported:
            tables[table.name] = [{key: row[key] for key in row if key not in table.hidden} for row in rows]
    for row in tables.get("inbox", ()):
        row["text"] = json.loads(row.pop("payload") or "{}").get("text")  # without other people's words that it quotes
    for row in tables.get("turns", ()):
        del row["checkpoint"]
    text = json.dumps(
        {"names": names, **tables, "snapshots": remembered}, ensure_ascii=False, indent=1, default=_base64
    )
    if not arguments.file:
        print(text)
        return
    try:
        with open(
            arguments.file, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(text)
    except OSError as error:
        raise AdminError(f"Cannot write {arguments.file}: {error.strerror}") from None
    print(f"Saved {arguments.file}.")


async def erase(settings: Settings, arguments: Namespace) -> None:
    stored = load_features(settings.config.plugins).registry.all_tables
    async with open_tables(settings) as db:
        await warn_of_absent_plugins(db, settings)
        names, tables = await _find(db, stored, arguments.account)
    found = f"{', '.join(names)}: " + ", ".join(f"{len(rows)} in {table}" for table, rows in tables.items())
    if not arguments.yes:
        raise AdminError(f"This would erase, for good, the rows of {found}.\nAdd --yes to do it.")
    async with open_chores(settings.config.storage) as chores:
        conversations = await personal.conversations(chores.db, names)
        await chores.run(ERASE, ((conversation, "\n".join(names)) for conversation in conversations))
        await erasing.erase_rest(chores.db, names, conversations, stored)
        await chores.db.scrub()
    print(f"Erased {found}.")


async def _find(
    db: Database, stored: list[StoredTable], account: str
) -> tuple[list[str], dict[str, list[dict[str, Any]]]]:
    names, tables = await personal.names(db, account.strip()), {}
    for table in (*personal.IN_CONVERSATIONS, *(each.name for each in stored if each.personal)):
        if rows := await personal.rows(db, table, names):
            tables[table] = [dict(row) for row in rows]
    if not tables:
        raise AdminError(
            f"Nothing is stored about {account}. An account is a platform and an id, such as telegram:123."
        )
    return names, tables


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
