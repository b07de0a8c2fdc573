"""Everything that is on record about one message or turn."""

from dataclasses import dataclass

from bridge.storage import turns
from bridge.storage.database import Database, Row, marks

MOST_MATCHES = 20


@dataclass
class Trace:
    messages: list[Row]
    turn: Row | None
    parcels: list[Row]


async def look_up(db: Database, name: str) -> list[Trace]:
    """`name` is a turn's id or a message's. Telegram numbers messages for each chat, so several may match."""
    arrived = await db.read("SELECT * FROM inbox WHERE event_id = ? ORDER BY id DESC LIMIT ?", name, MOST_MATCHES)
    sent = await db.read("SELECT * FROM outbox WHERE message_id = ? ORDER BY id DESC LIMIT ?", name, MOST_MATCHES)
    traces = [Trace([row], None, []) for row in arrived if not row["turn_id"]]
    traces += [Trace([], None, [row]) for row in sent if not row["turn_id"]]
    turn_ids = dict.fromkeys([name.lower(), *(row["turn_id"] for row in (*arrived, *sent) if row["turn_id"])])
    parcels = await db.read(f"SELECT * FROM outbox WHERE turn_id IN ({marks(turn_ids)}) ORDER BY id", *turn_ids)
    for turn_id in turn_ids:
        if turn := await turns.load(db, turn_id):
            messages = await db.read("SELECT * FROM inbox WHERE turn_id = ? ORDER BY id", turn_id)
            traces.append(Trace(messages, turn, [row for row in parcels if row["turn_id"] == turn_id]))
    return traces
