"""Copies every table from SQLite to an empty PostgreSQL database."""

from collections.abc import AsyncIterator, Collection

from bridge.common.errors import AdminError
from bridge.storage.database import Database, Statement
from bridge.storage.postgres import Postgres

PAGE = 2000
FILE_PAGE = 10
OWN_TO_EACH = ("migrations", "feature_migrations", "claims", "lineage")


async def move(source: Database, target: Database, skipped: Collection[str]) -> dict[str, int]:
    """Returns each table's number of rows. It is one transaction, so a failure leaves the target empty."""
    assert isinstance(target, Postgres)
    listed = await target.read(
        "SELECT table_name::text AS name, array_agg(column_name::text) AS columns,"
        " max(CASE WHEN is_identity = 'YES' THEN column_name::text END) AS serial"
        " FROM information_schema.columns WHERE table_schema = current_schema() GROUP BY table_name ORDER BY name"
    )
    ours = {row["name"] for row in await source.read("SELECT name FROM sqlite_master WHERE type = 'table'")}
    tables = [table for table in listed if table["name"] in ours - {*OWN_TO_EACH, *skipped}]
    counts = {}
    async with target.bulk() as bulk:
        for table in tables:
            name, count = table["name"], Statement(f"SELECT count(*) AS count FROM {table['name']}")
            if (await bulk.run(count))[0]["count"]:
                raise AdminError(f"The target is not empty: its table {name} has rows. Nothing was changed.")
            await bulk.copy(name, table["columns"], _rows(source, name, table["columns"]))
            if serial := table["serial"]:
                await bulk.run(
                    Statement(f"SELECT setval(pg_get_serial_sequence(?, ?), max({serial})) FROM {name}", (name, serial))
                )
            counts[name], copied = (await source.read(count.sql))[0]["count"], (await bulk.run(count))[0]["count"]
            if copied != counts[name]:
                raise AdminError(f"{name} has {counts[name]} rows, but {copied} arrived. Nothing was changed.")
    return counts


async def _rows(source: Database, table: str, columns: list[str]) -> AsyncIterator[list[object]]:
    after, size = -1, FILE_PAGE if table == "files" else PAGE
    query = f"SELECT rowid AS position_, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    while page := await source.read(query, after, size):
        after = page[-1]["position_"]
        for row in page:
            yield [row[column] for column in columns]
