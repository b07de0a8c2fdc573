"""Deletes what is no longer needed."""

import time

from bridge.storage.database import Database
from bridge.storage.inbox import OPEN
from bridge.storage.purging import Purge, purge

DAY = 24 * 3600
PASSING_DAYS = 3  # longer than any platform repeats an event, or the outbox retries a send

# The table, its key, and which of its rows go, given the time before which they are old.
PASSING = (
    ("inbox", "id", f"turn_id IS NULL AND received_at < ? AND NOT {OPEN}"),
    ("relayed", "id", "created_at < ?"),
    ("files", "id", "id LIKE 'relay-%' AND created_at < ?"),
)
_DONE = "turn_id NOT IN (SELECT id FROM turns WHERE state <> 'finished')"
KEPT = (
    ("transcript", "id", f"at < ? AND (turn_id IS NULL OR {_DONE})"),
    ("inbox", "id", f"received_at < ? AND turn_id IS NOT NULL AND {_DONE}"),
    ("outbox", "id", "settled_at < ?"),
    ("turns", "id", "finished_at < ?"),
    ("files", "id", "created_at < ?"),
    ("relayed", "id", "created_at < ?"),
    ("web_notes", "nonce", "at < ?"),
    ("snapshots", "conversation", "saved_at < ?"),
    ("damaged_snapshots", "conversation", "found_at < ?"),
)


async def tidy(db: Database, keep_days: int) -> None:
    for rules, days in ((PASSING, PASSING_DAYS), (KEPT, keep_days)):
        for table, key, old in rules if days else ():
            await purge(db, Purge(table, key, old, [time.time() - days * DAY]))
