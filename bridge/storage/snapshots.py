"""The rows of each conversation's snapshot. `engine.history` knows what is in them."""

from typing import Any

from bridge.storage.database import Database, Statement, insert


def select(conversation: str) -> Statement:
    return Statement("SELECT * FROM snapshots WHERE conversation = ? ORDER BY id", (conversation,))


def append(conversation: str, **columns: Any) -> Statement:
    return insert("snapshots", conversation=conversation, **columns)


def delete(conversation: str) -> Statement:
    return Statement("DELETE FROM snapshots WHERE conversation = ?", (conversation,))


def keep_damaged(conversation: str, found_at: float) -> Statement:
    return Statement(
        "INSERT INTO damaged_snapshots SELECT conversation, messages, ? FROM snapshots WHERE conversation = ?",
        (found_at, conversation),
    )


async def conversations(db: Database) -> list[str]:
    return [row["conversation"] for row in await db.read("SELECT DISTINCT conversation FROM snapshots")]
