"""Pictures and documents, kept apart so that snapshots stay small."""

import time

from bridge.storage.database import Database, Statement, insert
from channels.messages import Upload

SHORT_LIVED = "relay-"  # a file whose id starts so is only on its way to a chat, and goes after three days


def add(file_id: str, person: str, file: Upload) -> Statement:
    return insert(
        "files",
        "DO NOTHING",
        id=file_id,
        person=person,
        name=file.name,
        mime=file.mime,
        created_at=time.time(),
        data=file.data,
    )


def drop(file_id: str) -> Statement:
    return Statement("DELETE FROM files WHERE id = ?", (file_id,))


async def load(db: Database, file_id: str) -> Upload | None:
    rows = await db.read("SELECT name, mime, data FROM files WHERE id = ?", file_id)
    return Upload(rows[0]["name"], rows[0]["mime"], rows[0]["data"]) if rows else None
