"""Brings a database up to date by running each numbered file once: the engine's in migrations/, then the features'.

A file is named NN_name.sql, or NN_name.DIALECT.sql if it is for one database alone.
"""

import re
import time
from collections.abc import Mapping
from pathlib import Path

from bridge.common.errors import AdminError
from bridge.storage.database import Database, Statement, insert

OWN = Path(__file__).with_name("migrations")
END_OF_STATEMENT = re.compile(r";\n(?! |END)")  # a trigger's inner statements are indented
FEATURES_SINCE = 9  # the migration that made feature_migrations

Scripts = Mapping[str, Path]  # each feature's folder


class NewerDatabase(AdminError):
    def __init__(self, writer: str) -> None:
        super().__init__(f"This database was written by a newer {writer}. Upgrade, or restore an older backup.")
        self.writer = writer


async def migrate(db: Database, features: Scripts) -> None:
    await db.write(
        Statement("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY, at DOUBLE PRECISION)")
    )
    for record, script in await pending(db, features):
        try:
            await db.write(
                record, *map(Statement, filter(str.strip, END_OF_STATEMENT.split(script.read_text("utf-8"))))
            )
        except Exception as error:
            if script.parent == OWN:
                raise
            raise AdminError(f"The migration {script} failed, and changed nothing: {error}") from None


async def pending(db: Database, features: Scripts) -> list[tuple[Statement, Path]]:
    """Each script that is still to run, after the statement that records it."""
    is_new = db.dialect == "sqlite" and not await db.read("SELECT 1 FROM sqlite_master WHERE name = 'migrations'")
    applied = set() if is_new else {row["version"] for row in await db.read("SELECT version FROM migrations")}
    scripts = [
        (insert("migrations", version=version, at=time.time()), script)
        for version, script in _missing(db, "chatbridge", OWN, applied)
    ]
    rows = await db.read("SELECT * FROM feature_migrations") if features and FEATURES_SINCE in applied else []
    for name, folder in features.items():
        for version, script in _missing(db, name, folder, {row["version"] for row in rows if row["feature"] == name}):
            scripts.append((insert("feature_migrations", feature=name, version=version), script))
    return scripts


async def absent_features(db: Database, features: Scripts) -> list[str]:
    """Those that have tables here, but are not loaded."""
    return sorted({row["feature"] for row in await db.read("SELECT feature FROM feature_migrations")} - features.keys())


def numbered(folder: Path, dialect: str) -> dict[int, Path]:
    scripts: dict[int, Path] = {}
    for file in (file for file in folder.iterdir() if file.suffix == ".sql" and not file.name.startswith(".")):
        if not (name := re.fullmatch(r"(\d+)[^.]*(?:\.(sqlite|postgres))?\.sql", file.name)):
            raise ValueError(
                f"{file.name} is not named as in 01_notes.sql, 01_notes.sqlite.sql or 01_notes.postgres.sql"
            )
        if name[2] in (None, dialect) and scripts.setdefault(int(name[1]), file) != file:
            raise ValueError(f"two migrations have the number {name[1]}")
    return scripts


def _missing(db: Database, owner: str, folder: Path, applied: set[int]) -> list[tuple[int, Path]]:
    known = numbered(folder, db.dialect)
    if applied - known.keys():
        raise NewerDatabase(owner)
    return [(version, known[version]) for version in sorted(known.keys() - applied)]
