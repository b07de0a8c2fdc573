"""Snapshots as one JSON file for each conversation, for export and import."""

import asyncio
import hashlib
import re
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from bridge.common.files import written_whole
from bridge.engine.history.portable import PortableMessage, from_portable, to_portable
from bridge.engine.history.snapshots import DamagedSnapshot, Snapshot
from bridge.llm.messages import PartialToolUse

MOST_TURNS = 10**9
LONGEST_ID = 500


@dataclass
class _Exported:
    conversation_id: str
    messages: list[PortableMessage]
    turn_index: int = 0
    partial_tool_use: PartialToolUse | None = None
    saved_at: datetime = field(default_factory=lambda: datetime.now(UTC))


@cache
def _schema() -> TypeAdapter[_Exported]:
    return TypeAdapter(_Exported)


class FileSnapshots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def save(self, snapshot: Snapshot) -> None:
        await asyncio.to_thread(self._write, snapshot)

    def _write(self, snapshot: Snapshot) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with written_whole(self._path(snapshot.conversation_id)) as draft:
            draft.write_bytes(encode(snapshot))

    async def load(self, conversation_id: str) -> Snapshot | None:
        path = self._path(conversation_id)
        return read(path) if path.exists() else None

    async def delete(self, conversation_id: str) -> None:
        self._path(conversation_id).unlink(missing_ok=True)

    def _path(self, conversation_id: str) -> Path:
        # The digest keeps apart ids that differ only in case or in replaced characters.
        digest = hashlib.sha256(conversation_id.encode()).hexdigest()[:24]
        return self._folder / f"{re.sub('[^A-Za-z0-9]', '_', conversation_id)[:80]}-{digest}.json"


def encode(snapshot: Snapshot) -> bytes:
    exported = {key.name: getattr(snapshot, key.name) for key in fields(snapshot)}
    exported["messages"] = portable(snapshot)
    return to_json({key: value for key, value in exported.items() if value is not None}, indent=1)


def portable(snapshot: Snapshot) -> Any:
    return to_jsonable_python(list(map(to_portable, snapshot.messages)), exclude_none=True)


def decode(text: str) -> Snapshot:
    exported = _schema().validate_json(text)
    return replace(Snapshot(**vars(exported)), messages=list(map(from_portable, exported.messages)))


def read(path: Path) -> Snapshot:
    try:
        snapshot = decode(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise DamagedSnapshot(f"{path} is not UTF-8 text") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise DamagedSnapshot(f"{path}: {'.'.join(map(str, problem['loc']))} {problem['msg']}") from None
    # What the database could not store would block the conversation that it is queued for.
    if not (0 < len(snapshot.conversation_id) <= LONGEST_ID and snapshot.conversation_id.isprintable()):
        raise DamagedSnapshot(f"{path}: conversation_id should be 1 to {LONGEST_ID} printable characters")
    if not 0 <= snapshot.turn_index <= MOST_TURNS:
        raise DamagedSnapshot(f"{path}: turn_index should be from 0 to {MOST_TURNS}")
    if not 1970 <= snapshot.saved_at.year < 3000:
        raise DamagedSnapshot(f"{path}: saved_at should be in the years 1970 to 2999")
    return snapshot
