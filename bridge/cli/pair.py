"""`pair`."""

import time
from argparse import Namespace

from bridge.config.settings import Settings
from bridge.errors import AdminError
from bridge.intake import pairing
from bridge.storage import accounts
from bridge.storage.database import Database
from bridge.storage.opening import open_database


async def pair(settings: Settings, arguments: Namespace) -> None:
    if arguments.code and arguments.remove:
        raise AdminError("Give either a code to admit or --remove ACCOUNT, not both.")
    async with open_database(settings.config.storage) as db:
        if arguments.remove:
            if not await accounts.revoke(db, arguments.remove):
                raise AdminError(
                    f"{arguments.remove} is not paired; `chatbridge pair` lists those who are."
                    " To shut out someone whom the config admits, add their id to deny."
                )
            print(f"Removed {arguments.remove}. The lists in the config still apply.")
        elif arguments.code:
            if not (account := await pairing.approve(db, arguments.code)):
                raise AdminError("No request with that code is waiting. It may have expired, or have been decided.")
            print(f"Admitted {account}.")
        else:
            await _list(db)


async def _list(db: Database) -> None:
    waiting = await pairing.pending(db)
    print("Waiting (admit one with `chatbridge pair CODE`):" if waiting else "Nobody is waiting.")
    for each in waiting:
        print(f"  {each.code}  {each.account}  {(time.time() - each.requested_at) / 60:.0f} min ago  {each.name}")
    if granted := await accounts.granted(db):
        print("Admitted:")
        for row in granted:
            print(f"  {row['account']}  {row['role']}  {row['name']}")
