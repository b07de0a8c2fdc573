"""Gets a conversation's memory from its snapshot, or else from the transcript."""

import logging
from collections.abc import Sequence

from bridge.agent.messages import Message
from bridge.storage import snapshots, transcript, turns
from bridge.storage.database import Database, Row
from bridge.storage.snapshots import DamagedSnapshot, Snapshot
from bridge.turns.prompt import attributed
from bridge.turns.turn import Memory
from channels.messages import Incoming

log = logging.getLogger(__name__)


async def recall(db: Database, conversation: str, stored: Sequence[Row]) -> Memory:
    try:
        return Memory(snapshots.decode(stored[0]) if stored else Snapshot(conversation, []))
    except DamagedSnapshot as error:
        log.error("Rebuilding from the transcript: %s. It is kept in the table damaged_snapshots.", error)
    snapshot = await rebuilt(db, conversation)
    await db.write(snapshots.set_aside(conversation), snapshots.save(snapshot))
    return Memory(snapshot)


async def rebuilt(db: Database, conversation: str) -> Snapshot:
    messages = _as_messages(await transcript.since_marker(db, conversation))
    return Snapshot(conversation, messages, sum("turn" in message for message in messages))


async def opening_exchange(db: Database, event: Incoming) -> list[Message]:
    """The exchange in the parent chat that a thread hangs from."""
    turn_id = event.thread_root and await turns.behind_message(db, event.chat.parent, event.thread_root)
    return _as_messages(await transcript.of_turn(db, turn_id)) if turn_id else []


def _as_messages(rows: Sequence[Row]) -> list[Message]:
    """Turns that ran side by side are interleaved in the transcript, and whole in a snapshot."""
    exchanges: dict[str, list[Message]] = {}
    for row in rows:
        exchange = exchanges.setdefault(row["turn_id"], [])
        if row["role"] == "user":
            said = [*(message["content"] or "" for message in exchange), attributed(row["author"], row["text"])]
            exchange[:] = [{"role": "user", "content": "\n\n".join(said), "turn": row["turn_id"]}]
        elif exchange:
            exchange.append({"role": "assistant", "content": row["text"]})
    return [message for exchange in exchanges.values() for message in exchange]
