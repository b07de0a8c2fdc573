"""Finds work that nobody was told of: from before a restart, a dead worker or the command line."""

import asyncio
import time

from bridge.engine.commands.control import Control
from bridge.engine.delivery.courier import Courier
from bridge.engine.workers import SharedWorkers
from bridge.storage import inbox, turns
from bridge.storage.database import Database

SWEEP_SECONDS = 1.0
BRISK_SECONDS = 0.02  # while the command line is feeding in chores


async def sweep(db: Database, courier: Courier, conversations: SharedWorkers, control: Control) -> None:
    earlier: dict[str, tuple[int, int]] = {}
    while True:
        await courier.sweep()
        await conversations.pick_up(await turns.conversations_with_unfinished(db))
        tallies = await inbox.open_tallies(db)
        await conversations.pick_up(tallies, changed={key for key, _ in tallies.items() - earlier.items()})
        earlier = tallies
        await control.scrub()
        await asyncio.sleep(BRISK_SECONDS if time.monotonic() < control.chore_at + SWEEP_SECONDS else SWEEP_SECONDS)
