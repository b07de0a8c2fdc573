"""`chatbridge pair`."""

import time
from argparse import ArgumentParser, Namespace

from bridge.api import AdminError, Database, accounts
from bridge.features.pairing import store

ABOUT = "With no argument, list who is waiting and who has been admitted. With a code, admit that person."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", help="the code that the person was given")
    parser.add_argument("--remove", metavar="ACCOUNT", help="take back access, such as telegram:123")


async def pair(db: Database, arguments: Namespace) -> None:
    if arguments.code and arguments.remove:
        raise AdminError("Give either a code to admit or --remove ACCOUNT, not both.")
    if arguments.remove:
        if not await store.revoke(db, arguments.remove):
            raise AdminError(
                f"{arguments.remove} is not paired; `chatbridge pair` lists those who are."
                " To shut out someone whom the config admits, add their id to deny."
            )
        print(f"Removed {arguments.remove}. The lists in the config still apply.")
    elif arguments.code:
        if not (account := await store.approve(db, arguments.code)):
            raise AdminError("No request with that code is waiting. It may have expired, or have been decided.")
        print(f"Admitted {account}.")
    else:
        await _list(db)


async def _list(db: Database) -> None:
    waiting = await store.pending(db)
    print("Waiting (admit one with `chatbridge pair CODE`):" if waiting else "Nobody is waiting.")
    for each in waiting:
        print(f"  {each.code}  {each.account}  {(time.time() - each.requested_at) / 60:.0f} min ago  {each.name}")
    if granted := await accounts.granted(db):
        print("Admitted:")
        for row in granted:
            print(f"  {row['account']}  {row['role']}  {row['name']}")
