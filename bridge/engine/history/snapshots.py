"""A conversation's history as it is stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import from_json, to_json

from bridge.engine.history.portable import PortableMessage, from_portable
from bridge.llm.messages import Message, PartialToolUse
from bridge.storage import snapshots
from bridge.storage.database import Database, Row, Statement

VERSION = 2  # of stored messages, here and in checkpoints
OFF_LOOP_AT = 500_000  # bytes; a longer history is decoded in a thread
ROW_MESSAGES = 1000  # at most, since decoding one row holds the GIL
# Each takes longer to build than many turns do, so that waits until one is needed.
_MESSAGES = TypeAdapter(list[Message], config=ConfigDict(defer_build=True))
_VERSION_1 = TypeAdapter(list[PortableMessage], config=ConfigDict(defer_build=True))


@dataclass(frozen=True, slots=True)
class Snapshot:
    conversation_id: str
    messages: list[Message]
    turn_index: int = 0
    partial_tool_use: PartialToolUse | None = None
    saved_at: datetime = field(default_factory=lambda: datetime.now(UTC))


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
        await self._db.write(*save(snapshot))

    async def load(self, conversation_id: str) -> Snapshot | None:
        (rows,) = await self._db.read_all(snapshots.select(conversation_id))
        return await decode(rows) if rows else None

    async def delete(self, conversation_id: str) -> None:
        await self._db.write(snapshots.delete(conversation_id))


async def decode(rows: Sequence[Row]) -> Snapshot:
    is_long = sum(len(stored) for row in rows if isinstance(stored := row["messages"], bytes)) > OFF_LOOP_AT
    return await asyncio.to_thread(_decode, rows) if is_long else _decode(rows)


def _decode(rows: Sequence[Row]) -> Snapshot:
    latest = rows[-1]
    try:
        partial: Any = latest["partial_tool_use"] and from_json(latest["partial_tool_use"])
        saved_at = datetime.fromtimestamp(latest["saved_at"], UTC)
        messages = [message for row in rows for message in decode_messages(row["messages"], row["version"])]
        return Snapshot(latest["conversation"], messages, int(latest["turn_index"]), partial, saved_at)
    except (ValueError, TypeError, OverflowError):
        raise DamagedSnapshot(f"the snapshot of {latest['conversation']} is damaged") from None


def decode_messages(stored: bytes, version: int) -> list[Message]:
    return (
        list(map(from_portable, _VERSION_1.validate_json(stored))) if version == 1 else _MESSAGES.validate_json(stored)
    )


def save(snapshot: Snapshot) -> list[Statement]:
    starts = range(0, len(snapshot.messages) or 1, ROW_MESSAGES)
    rows = (append(snapshot, snapshot.messages[start : start + ROW_MESSAGES]) for start in starts)
    return [snapshots.delete(snapshot.conversation_id), *rows]


def append(snapshot: Snapshot, added: list[Message]) -> Statement:
    """Stores a snapshot that differs from the stored one only by the messages at its end."""
    return snapshots.append(
        snapshot.conversation_id,
        version=VERSION,
        turn_index=snapshot.turn_index,
        partial_tool_use=to_json(snapshot.partial_tool_use).decode() if snapshot.partial_tool_use else None,
        saved_at=snapshot.saved_at.timestamp(),
        messages=_MESSAGES.dump_json(added, exclude_none=True),
    )
