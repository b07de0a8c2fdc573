"""`why`."""

from argparse import Namespace

from bridge.config.settings import Settings
from bridge.errors import AdminError
from bridge.fate import tell
from bridge.storage import fates
from bridge.storage.opening import open_database


async def why(settings: Settings, arguments: Namespace) -> None:
    async with open_database(settings.config.storage) as db:
        found = await fates.look_up(db, arguments.id.strip(" `"))
    if not found:
        raise AdminError(
            f"Nothing is on record for {arguments.id}. Either it never reached the bot,"
            " or it started no turn and is more than three days old."
        )
    print("\n\n".join("\n".join(tell(fate)) for fate in found))
