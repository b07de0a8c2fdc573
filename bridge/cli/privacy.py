"""`export` and `erase`."""

import base64
import json
import os
import sys
from argparse import Namespace
from typing import Any

from bridge.cli.errands import open_errands
from bridge.config.settings import Settings
from bridge.errors import AdminError
from bridge.storage import erasing, personal
from bridge.storage.database import Database
from bridge.storage.opening import open_database
from bridge.storage.snapshots import DamagedSnapshot, DatabaseSnapshots
from bridge.turns.errands import ERASE

NOT_EXPORTED = ("link_codes", "pairing_requests")  # they hold live codes


async def export(settings: Settings, arguments: Namespace) -> None:
    async with open_database(settings.config.storage) as db:
        names, tables = await _find(db, arguments.account)
        remembered = {}
        for conversation, is_theirs in (await personal.conversations(db, names)).items():
            try:
                if is_theirs and (saved := await DatabaseSnapshots(db).load(conversation)):
                    remembered[conversation] = saved.messages
            except DamagedSnapshot as error:
                print(f"Left out: {error}.", file=sys.stderr)
    tables = {table: rows for table, rows in tables.items() if table not in NOT_EXPORTED}
    for row in tables.get("inbox", ()):
        row["text"] = json.loads(row.pop("payload") or "{}").get("text")  # without other people's words that it quotes
    for row in tables.get("relayed", ()):
        del row["heading"]  # likewise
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
    async with open_database(settings.config.storage) as db:
        names, tables = await _find(db, arguments.account)
    found = f"{', '.join(names)}: " + ", ".join(f"{len(rows)} in {table}" for table, rows in tables.items())
    if not arguments.yes:
        raise AdminError(f"This would erase, for good, the rows of {found}.\nAdd --yes to do it.")
    async with open_errands(settings.config.storage) as errands:
        conversations = await personal.conversations(errands.db, names)
        await errands.run(ERASE, ((conversation, "\n".join(names)) for conversation in conversations))
        await erasing.erase_rest(errands.db, names, conversations)
        await errands.db.scrub()
    print(f"Erased {found}.")


async def _find(db: Database, account: str) -> tuple[list[str], dict[str, list[dict[str, Any]]]]:
    names, tables = await personal.names(db, account.strip()), {}
    for table in (*personal.IN_CONVERSATIONS, *personal.STANDING_ALONE):
        if rows := await personal.rows(db, table, names):
            tables[table] = [dict(row) for row in rows]
    if not tables:
        raise AdminError(
            f"Nothing is stored about {account}. An account is a platform and an id, such as telegram:123."
        )
    return names, tables


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
