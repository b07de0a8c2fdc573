import contextlib
from collections.abc import AsyncIterator

from bridge.config.schema import Storage
from bridge.errors import AdminError
from bridge.storage.migrating import migrate
from bridge.storage.sqlite import Sqlite, engine_lock


@contextlib.asynccontextmanager
async def open_database(storage: Storage, *, as_engine: bool = False) -> AsyncIterator[Sqlite]:
    """Only an engine creates or migrates the database, and there is one engine at a time."""
    if not as_engine and not storage.path.exists():
        raise AdminError(f"There is no database at {storage.path}. Is --config right?")
    with engine_lock(storage.path) if as_engine else contextlib.nullcontext():
        db = await Sqlite.open(storage.path)
        try:
            if as_engine:
                await migrate(db)
            yield db
        finally:
            await db.close()
