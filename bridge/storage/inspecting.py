"""What `doctor` asks a database. It only reads."""

from bridge.storage.database import Database


async def sqlite_damage(db: Database) -> str | None:
    verdict: str = (await db.read("PRAGMA quick_check(1)"))[0]["quick_check"]
    return None if verdict == "ok" else " ".join(verdict.split())


async def postgres_takes_writes(db: Database, *, empty: bool = False) -> bool:
    right = "has_schema_privilege(current_schema(), 'CREATE')" if empty else "has_table_privilege('inbox', 'INSERT')"
    return bool(
        (await db.read(f"SELECT current_setting('transaction_read_only') = 'off' AND {right} AS can"))[0]["can"]
    )
