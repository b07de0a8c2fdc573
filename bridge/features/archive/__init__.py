"""The archive of what was said in each chat: the tool `history`, /catchup and /forget."""

import asyncio
import time
from pathlib import Path

from bridge.api import Bot, Registry, Tool, steady_time
from bridge.features.archive import commands, indexing, keeping
from bridge.features.archive.config import ArchiveLimits
from bridge.features.archive.tool import history

FIRST_UPKEEP_SECONDS, UPKEEP_SECONDS = 5, 3600
# Every request pays for these.
ABOUT = "Read or search this chat's earlier messages."
PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string"}, "hours": {"type": "number"}, "skip": {"type": "integer"}},
}


def setup(registry: Registry) -> None:
    registry.config.append(ArchiveLimits)
    registry.migrations["archive"] = Path(__file__).with_name("migrations")
    registry.tables += [keeping.TABLE, *indexing.TABLES]
    registry.tools.append(Tool("history", ABOUT, PARAMETERS, history, read_only=True))
    registry.phrases.append(Path(__file__).with_name("phrases.toml"))
    registry.commands += commands.COMMANDS
    registry.briefings.append(commands.briefing)
    registry.on_overheard.append(keeping.keep)
    registry.jobs.append(_upkeep)


async def _upkeep(bot: Bot) -> None:
    await asyncio.sleep(FIRST_UPKEEP_SECONDS)
    while True:
        if time.time() < steady_time() + UPKEEP_SECONDS:  # else the clock has leapt, and everything looks old
            await keeping.expire(bot)
        await indexing.catch_up_long(bot.db)
        await asyncio.sleep(UPKEEP_SECONDS)
