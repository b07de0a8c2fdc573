"""What the model remembers of each conversation."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from bridge.agent.messages import Message, PartialToolUse
from bridge.storage.database import Database, Row, Statement, upsert

_MESSAGES = TypeAdapter(list[Message])


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Snapshot:
    conversation_id: str
    messages: list[Message]
    turn_index: int = 0
    partial_tool_use: PartialToolUse | None = None
    saved_at: datetime = field(default_factory=_now)


class DamagedSnapshot(ValueError):
    pass


class SnapshotStore(Protocol):
    async def save(self, snapshot: Snapshot) -> None:
        """Atomic."""

    async def load(self, conversation_id: str) -> Snapshot | None:
        """None if absent. Raises `DamagedSnapshot` if it cannot be read."""

    async def delete(self, conversation_id: str) -> None:
        """Idempotent."""


class DatabaseSnapshots:
    """The live store. The engine commits the same statements together with a turn's other changes."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(self, snapshot: Snapshot) -> None:
        await self._db.write(save(snapshot))

    async def load(self, conversation_id: str) -> Snapshot | None:
        (rows,) = await self._db.read_all(select(conversation_id))
        return decode(rows[0]) if rows else None

    async def delete(self, conversation_id: str) -> None:
        await self._db.write(delete(conversation_id))

    async def conversations(self) -> list[str]:
        return [row["conversation"] for row in await self._db.read("SELECT conversation FROM snapshots")]


def select(conversation: str) -> Statement:
    return Statement("SELECT * FROM snapshots WHERE conversation = ?", (conversation,))


def decode(row: Row) -> Snapshot:
    try:
        partial: Any = row["partial_tool_use"] and from_json(row["partial_tool_use"])
        saved_at = datetime.fromtimestamp(row["saved_at"], UTC)
        messages = _MESSAGES.validate_json(row["messages"])
        return Snapshot(row["conversation"], messages, int(row["turn_index"]), partial, saved_at)
    except (ValueError, TypeError, OverflowError):
        raise DamagedSnapshot(f"the snapshot of {row['conversation']} is damaged") from None


def save(snapshot: Snapshot) -> Statement:
    return upsert(
        "snapshots",
        "conversation",
        conversation=snapshot.conversation_id,
        turn_index=snapshot.turn_index,
        partial_tool_use=to_json(snapshot.partial_tool_use).decode() if snapshot.partial_tool_use else None,
        saved_at=snapshot.saved_at.timestamp(),
        messages=to_json(snapshot.messages),
    )


def delete(conversation: str) -> Statement:
    return Statement("DELETE FROM snapshots WHERE conversation = ?", (conversation,))


def set_aside(conversation: str) -> Statement:
    return Statement(
        "INSERT INTO damaged_snapshots SELECT conversation, messages, ? FROM snapshots WHERE conversation = ?",
        (_now().timestamp(), conversation),
    )
