"""The append-only record for people."""

import itertools
import time

from bridge.storage import turns
from bridge.storage.database import Database, Row, Statement, insert
from channels.messages import Chat

MARKER = "marker"
RECENT_ROWS = 200
CLOCK_SLACK = 3600


def append(conversation: str, chat: Chat, person: str, role: str, text: str, **turn: str | None) -> Statement:
    """`turn` is any of turn_id, message_id, author, mode and persona."""
    return insert(
        "transcript",
        conversation=conversation,
        chat=chat.key,
        person=person,
        role=role,
        text=text,
        **turn,
        at=time.time(),
    )


async def since_marker(db: Database, conversation: str) -> list[Row]:
    """Recent rows of finished turns that the model should remember, oldest first."""
    rows = await db.read(
        "SELECT transcript.* FROM transcript LEFT JOIN turns ON turns.id = turn_id"
        " WHERE transcript.conversation = ? AND (turns.id IS NULL OR (state = 'finished' AND stale = 0))"
        " ORDER BY transcript.id DESC LIMIT ?",
        conversation,
        RECENT_ROWS,
    )
    return list(itertools.takewhile(lambda row: row["role"] != MARKER, rows))[::-1]


async def of_turn(db: Database, turn_id: str) -> list[Row]:
    """The search goes back from the conversation's end, and stops at the first row that is older than the turn."""
    if not (turn := await turns.load(db, turn_id)):
        return []
    return await db.read(
        "SELECT * FROM transcript WHERE conversation = ? AND turn_id = ? AND id > COALESCE("
        "(SELECT id FROM transcript WHERE conversation = ? AND at < ? ORDER BY id DESC LIMIT 1), 0) ORDER BY id",
        *(turn["conversation"], turn_id, turn["conversation"], turn["started_at"] - CLOCK_SLACK),
    )
