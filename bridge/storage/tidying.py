"""Deletes what is no longer needed, a little at a time so that no turn waits long behind it."""

import time

from bridge.storage.database import Database, Statement

DAY = 24 * 3600
PASSING_DAYS = 3  # longer than any platform repeats an event, or the outbox retries a send
BATCH = 500

# The table, its key, and which of its rows go, given the time before which they are old.
PASSING = (
    ("inbox", "id", "turn_id IS NULL AND received_at < ? AND state NOT IN ('waiting', 'control')"),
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
            before = time.time() - days * DAY
            # Finding them is a read, which holds nobody up.
            while rows := await db.read(f"SELECT {key} FROM {table} WHERE {old} LIMIT {BATCH}", before):
                chosen = f"{key} IN ({', '.join('?' * len(rows))})"
                await db.write(
                    Statement(f"DELETE FROM {table} WHERE {chosen} AND {old}", (*(row[key] for row in rows), before))
                )
