"""The append-only record for people."""

import itertools
import time

from bridge.storage.database import Database, Row, Statement, insert
from channels.messages import Chat

MARKER = "marker"
RECENT_ROWS = 200


def append(conversation: str, chat: Chat, person: str, role: str, text: str, **turn: str | None) -> Statement:
    """`turn` is any of turn_id, author, mode and persona."""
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
    return await db.read(
        "SELECT * FROM transcript WHERE conversation = (SELECT conversation FROM turns WHERE id = ?) AND turn_id = ?"
        " ORDER BY id",
        turn_id,
        turn_id,
    )
