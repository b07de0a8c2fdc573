"""`migrate`."""

from argparse import Namespace

from pydantic import SecretStr

from bridge import secrets
from bridge.config.schema import POSTGRES, Storage
from bridge.config.settings import Settings
from bridge.errors import AdminError
from bridge.storage.opening import open_database, require_file


async def migrate(settings: Settings, arguments: Namespace) -> None:
    old = settings.config.storage
    if not (old.is_sqlite and arguments.to.strip().startswith(POSTGRES)):
        raise AdminError("migrate moves the configured SQLite database to a postgresql:// URL.")
    require_file(old)
    new = Storage(url=SecretStr(arguments.to.strip()))
    secrets.remember(new.secrets())
    # As engines, so that no bot writes to either meanwhile.
    async with open_database(old, as_engine=True) as source, open_database(new, as_engine=True) as target:
        from bridge.storage.moving import move

        counts = await move(source, target)
    print("\n".join(f"{count:>10}  {table}" for table, count in counts.items()))
    print(f"Every count matches. Set url under [storage] to the new database. {old.path} is kept as it was.")
