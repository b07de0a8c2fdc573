"""Everything that is on record about one message or turn."""

from dataclasses import dataclass

from bridge.storage import outbox, turns
from bridge.storage.database import Database, Row

MOST_MATCHES = 20


@dataclass
class Fate:
    messages: list[Row]
    turn: Row | None
    parcels: list[Row]


async def look_up(db: Database, name: str) -> list[Fate]:
    """`name` is a turn's id or a message's. Telegram numbers messages for each chat, so several may match."""
    arrived = await db.read("SELECT * FROM inbox WHERE event_id = ? ORDER BY id DESC LIMIT ?", name, MOST_MATCHES)
    sent = await db.read("SELECT * FROM outbox WHERE message_id = ? ORDER BY id DESC LIMIT ?", name, MOST_MATCHES)
    fates = [Fate([row], None, []) for row in arrived if not row["turn_id"]]
    fates += [Fate([], None, [row]) for row in sent if not row["turn_id"]]
    for turn_id in dict.fromkeys([name.lower(), *(row["turn_id"] for row in (*arrived, *sent) if row["turn_id"])]):
        if turn := await turns.load(db, turn_id):
            messages = await db.read("SELECT * FROM inbox WHERE turn_id = ? ORDER BY id", turn_id)
            fates.append(Fate(messages, turn, await outbox.of_turn(db, turn_id)))
    return fates
