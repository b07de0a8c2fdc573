"""Keeps the index in step with the folder."""

import asyncio
import hashlib
import logging
import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from bridge.api import Database, Unreadable, read_document, storable
from bridge.features.knowledge import store
from bridge.features.knowledge.passages import MARKDOWN, passages

log = logging.getLogger(__name__)

FORMAT = b"2"  # change it with the way that passages or terms are made, and every file is indexed again
SUFFIXES = (*MARKDOWN, ".txt", ".csv", ".tsv", ".pdf")
MOST_FILES = 20_000
LARGEST_FILE = 50 << 20
MOST_CHARACTERS = 2_000_000
LOOK_SECONDS = 2.0
LOOKING_SHARE = 0.01  # of the time, so a large folder is looked at less often
UNREADABLE = {
    "unsupported": "it is not text, or a document of a known kind",
    "encrypted": "it is locked with a password",
    "no_text": "it has no text",
    "damaged": "it is damaged",
    "too_complex": "it takes too much memory to read",
    "too_slow": "it takes too long to read",
}


class Source(NamedTuple):
    location: str
    size: int
    changed: tuple[int, int]  # copying tools can set the time of modification back, but not that of change


class Indexer:
    def __init__(self, db: Database, folder: Path) -> None:
        self._db, self._folder = db, folder
        self.current = asyncio.Event()  # the index holds what the latest look found
        self.trouble: str | None = None
        self._seen: dict[str, Source] | None = None  # only saves reading: the database says what is indexed

    async def keep_up(self) -> None:
        while True:
            began = time.monotonic()
            files = await asyncio.to_thread(self._look)
            took = time.monotonic() - began
            if files is not None and files != self._seen:
                self.current.clear()
                await self._update(files)
            self.current.set()
            await asyncio.sleep(max(LOOK_SECONDS, min(60, took / LOOKING_SHARE)))

    def _look(self) -> dict[str, Source] | None:
        """A folder that cannot be read keeps its index, since it may only be unmounted."""
        try:
            files, self.trouble = _files_in(self._folder), None
        except OSError as error:
            if self.trouble != str(error):
                log.error("The knowledge folder cannot be searched: %s", error)
            files, self.trouble = None, str(error)
        return files

    async def _update(self, files: dict[str, Source]) -> None:
        indexed, seen = await store.digests(self._db), self._seen or {}
        for path in indexed.keys() - files.keys():
            await store.replace(self._db, path, None)
        for path, file in files.items():
            if seen.get(path) != file:
                await self._index(path, file, indexed.get(path))
        self._seen = files

    async def _index(self, path: str, file: Source, indexed: str | None) -> None:
        try:
            data, digest = await asyncio.to_thread(_read, file)
            if digest == indexed:
                return
            text, cut = await read_document(path, "", data, most_chars=MOST_CHARACTERS)
        except (OSError, Unreadable) as error:
            reason = UNREADABLE[error.reason] if isinstance(error, Unreadable) else error.strerror or error
            log.warning("%s is left out of the knowledge: %s", path, reason)
            await store.replace(self._db, path, None)
            return
        if cut:
            log.warning("Only the first %d characters of %s can be searched.", len(text), path)
        found = await asyncio.to_thread(lambda: passages(path, storable(text.replace("\0", ""))))
        await store.replace(self._db, path, digest, found)


def _files_in(folder: Path) -> dict[str, Source]:
    """Leaves out hidden names, links to folders, and links to files outside the folder."""
    root, files = os.path.realpath(folder), {}
    os.scandir(root).close()  # `walk` would pass over this fault
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            place = os.path.join(parent, name)
            if not name.startswith(".") and name.lower().endswith(SUFFIXES) and (file := _file_at(place, root)):
                files[storable(place[len(root) :].replace(os.sep, "/").lstrip("/"))] = file
        if len(files) > MOST_FILES:
            raise OSError(f"it has more than {MOST_FILES} documents")
    return files


def _file_at(place: str, root: str) -> Source | None:
    try:
        if stat.S_ISLNK((status := os.lstat(place)).st_mode):
            if not Path(place := os.path.realpath(place)).is_relative_to(root):
                return None
            status = os.stat(place)
    except OSError:  # removed just now, or a broken link
        return None
    changed = status.st_mtime_ns, status.st_ctime_ns
    return Source(place, status.st_size, changed) if stat.S_ISREG(status.st_mode) else None


def _read(file: Source) -> tuple[bytes, str]:
    if file.size > LARGEST_FILE:
        raise OSError(f"it is larger than {LARGEST_FILE >> 20} MB")
    if os.path.realpath(file.location) != file.location:
        raise OSError("it has been replaced by a link")
    with open(file.location, "rb") as stream:
        data = stream.read(file.size)
    return data, hashlib.sha256(FORMAT + data).hexdigest()
