"""The first admin proves with a code from the console that the bot is theirs."""

import asyncio
import hashlib
import logging
import re
import time

from bridge.common.codes import as_issued, new_code
from bridge.config.schema import Config
from bridge.engine.settings import Settings
from bridge.storage import accounts
from bridge.storage.database import Database
from channels.messages import Incoming

log = logging.getLogger(__name__)

CODE_SECONDS = 3600
LOOK_SECONDS = 10
COMMAND = re.compile(r"\s*[/!]claim\b(.*)", re.DOTALL | re.IGNORECASE)
CODE = re.compile(r"\W*\w{4}-\w{4}-\w{4}\W*")


def offered_code(event: Incoming) -> str | None:
    """What follows /claim. In a group, other bots may have a command of that name."""
    if event.kind == "message" and (match := COMMAND.fullmatch(event.text)):
        return match[1] if event.private or event.mentioned or CODE.fullmatch(match[1]) else None
    return None


async def is_open(db: Database, config: Config) -> bool:
    return not (any(table.admins for table in config.platforms.values()) or await accounts.has_admin(db))


async def spend(db: Database, typed: str) -> bool:
    return await accounts.spend_claim(db, _digest(as_issued(typed)))


async def keep_offering(db: Database, settings: Settings) -> None:
    """While there is no admin, the console has a code that works."""
    code = ""
    while True:
        if await is_open(db, settings.config) and not await accounts.claim_is_live(db, _digest(code)):
            code = new_code(3)
            await db.write(accounts.offer_claim(_digest(code), time.time() + CODE_SECONDS))
            log.warning("This bot has no admin. To become it, send it this within an hour: !claim %s", code)
        await asyncio.sleep(LOOK_SECONDS)


def _digest(code: str) -> str:
    """Reading the database or a backup of it must not be enough to claim the bot."""
    return hashlib.sha256(code.encode()).hexdigest()
