"""`login`."""

import sys
from argparse import Namespace

from bridge.cli.maintenance import open_tables
from bridge.common.errors import AdminError
from bridge.engine.settings import Settings
from bridge.storage import logins


async def login(settings: Settings, _: Namespace) -> None:
    web = settings.config.web
    if not web.enabled:
        raise AdminError("The web pages are off. Set enabled = true under [web].")
    async with open_tables(settings) as db:
        print(f"{logins.address(web, web.port)}?token={await logins.issue_code(db)}")
    port = "" if web.port else " In place of port 0, put the one that the bot printed when it started."
    print(f"It works once, within {logins.CODE_MINUTES} minutes.{port}", file=sys.stderr)
