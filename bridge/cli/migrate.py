"""`migrate`."""

from argparse import Namespace
from functools import partial

from pydantic import SecretStr

from bridge.cli.maintenance import owners_of_tables
from bridge.common import secrets
from bridge.common.errors import AdminError
from bridge.config.schema import POSTGRES, Storage
from bridge.engine.settings import Settings
from bridge.storage.opening import open_database, require_file


async def migrate(settings: Settings, arguments: Namespace) -> None:
    old = settings.config.storage
    if not (old.is_sqlite and arguments.to.strip().startswith(POSTGRES)):
        raise AdminError("migrate moves the configured SQLite database to a postgresql:// URL.")
    require_file(old)
    new = Storage(url=SecretStr(arguments.to.strip()))
    secrets.remember(new.secrets())
    registry = await owners_of_tables(settings)
    # As engines, so that no bot writes to either meanwhile.
    opened = partial(open_database, features=registry.migrations, as_engine=True)
    async with opened(old) as source, opened(new) as target:
        from bridge.storage.moving import move

        counts = await move(source, target, [table.name for table in registry.tables if table.derived])
    print("\n".join(f"{count:>10}  {table}" for table, count in counts.items()))
    print(f"Every count matches. Set url under [storage] to the new database. {old.path} is kept as it was.")
