"""The rows of each conversation's snapshot. `engine.history` knows what is in them."""

from typing import Any

from bridge.storage.database import Database, Statement, insert

READABLE = "id NOT IN (SELECT id FROM unreadable_snapshots)"


def select(conversation: str) -> Statement:
    return Statement(f"SELECT * FROM snapshots WHERE conversation = ? AND {READABLE} ORDER BY id", (conversation,))


def append(conversation: str, **columns: Any) -> Statement:
    return insert("snapshots", conversation=conversation, **columns)


def delete(conversation: str) -> Statement:
    return Statement(f"DELETE FROM snapshots WHERE conversation = ? AND {READABLE}", (conversation,))


def keep_damaged(conversation: str, found_at: float) -> Statement:
    return Statement(
        "INSERT INTO damaged_snapshots SELECT conversation, messages, ? FROM snapshots"
        f" WHERE conversation = ? AND {READABLE}",
        (found_at, conversation),
    )


def set_aside(row_id: int) -> Statement:
    return insert("unreadable_snapshots", "DO NOTHING", id=row_id)


def forget_repaired() -> Statement:
    """Once a repair of the file has removed such a row, its id can be given to a sound one."""
    return Statement("DELETE FROM unreadable_snapshots WHERE id NOT IN (SELECT id FROM snapshots)")


async def conversations(db: Database) -> list[str]:
    return [row["conversation"] for row in await db.read("SELECT DISTINCT conversation FROM snapshots")]
