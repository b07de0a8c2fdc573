"""Brings a database up to date by running each numbered file in migrations/ once.

A file that is for one database alone is named NN_name.DIALECT.sql.
"""

import re
import time
from importlib.resources import files
from importlib.resources.abc import Traversable

from bridge.errors import AdminError
from bridge.storage.database import Database, Statement, insert

END_OF_STATEMENT = re.compile(r";\n(?! |END)")  # a trigger's inner statements are indented


def migrations(db: Database) -> dict[int, Traversable]:
    scripts = files("bridge.storage").joinpath("migrations").iterdir()
    return {int(file.name[:2]): file for file in scripts if file.name.split(".")[1] in ("sql", db.dialect)}


async def migrate(db: Database) -> None:
    await db.write(
        Statement("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY, at DOUBLE PRECISION)")
    )
    applied = {row["version"] for row in await db.read("SELECT version FROM migrations")}
    known = migrations(db)
    if applied - known.keys():
        raise AdminError("This database was written by a newer chatbridge. Upgrade, or restore an older backup.")
    for version in sorted(known.keys() - applied):
        script = END_OF_STATEMENT.split(known[version].read_text("utf-8"))
        steps = [Statement(sql) for sql in script if sql.strip()]
        await db.write(insert("migrations", version=version, at=time.time()), *steps)
