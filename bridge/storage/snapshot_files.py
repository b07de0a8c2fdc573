"""Snapshots as one JSON file for each conversation, for export and import."""

import hashlib
import os
import re
import tempfile
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bridge.storage.snapshots import DamagedSnapshot, Snapshot

_SNAPSHOT = TypeAdapter(Snapshot)


class FileSnapshots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def save(self, snapshot: Snapshot) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".tmp", delete=False) as file:
            file.write(encode(snapshot))
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self._path(snapshot.conversation_id))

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
    return _SNAPSHOT.dump_json(snapshot, indent=1, exclude=None if snapshot.partial_tool_use else {"partial_tool_use"})


def decode(text: str) -> Snapshot:
    return _SNAPSHOT.validate_json(text)


def read(path: Path) -> Snapshot:
    try:
        return decode(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise DamagedSnapshot(f"{path} is not UTF-8 text") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise DamagedSnapshot(f"{path}: {'.'.join(map(str, problem['loc']))} {problem['msg']}") from None
