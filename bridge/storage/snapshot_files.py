"""Snapshots as one JSON file for each conversation, for export and import."""

import asyncio
import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bridge.storage.snapshots import DamagedSnapshot, Snapshot

_SNAPSHOT = TypeAdapter(Snapshot)
MOST_TURNS = 10**9
LONGEST_ID = 500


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


@contextlib.contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """A path to write to. The file becomes `target`, private to its owner, only once it is all on disk."""
    handle, name = tempfile.mkstemp(prefix=".draft-", dir=target.parent)
    draft = Path(name)
    try:
        with open(handle, "wb") as file:
            yield draft
            os.fsync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def encode(snapshot: Snapshot) -> bytes:
    return _SNAPSHOT.dump_json(snapshot, indent=1, exclude=None if snapshot.partial_tool_use else {"partial_tool_use"})


def decode(text: str) -> Snapshot:
    return _SNAPSHOT.validate_json(text)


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
