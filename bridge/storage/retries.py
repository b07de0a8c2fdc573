"""What /retry asks again."""

from bridge.storage.database import Database
from bridge.storage.transcript import MARKER


async def last_turn(db: Database, conversation: str, person: str) -> str | None:
    """The person's latest turn since the conversation started anew, however it ended."""
    rows = await db.read(
        "SELECT turn_id FROM transcript WHERE conversation = ? AND (role = ? OR (role = 'user' AND person = ?))"
        " ORDER BY id DESC LIMIT 1",
        conversation,
        MARKER,
        person,
    )
    return rows[0]["turn_id"] if rows else None
