"""Brings one folder's stored passages, and its index, in step with its files."""

import asyncio
import hashlib
import logging
import time

from bridge.api import Database, Unreadable, read_document, storable
from bridge.features.knowledge import store
from bridge.features.knowledge.config import table_name
from bridge.features.knowledge.index import PassageIndex
from bridge.features.knowledge.links import DocsSite
from bridge.features.knowledge.listing import FolderContents, Source, Tree, list_files, read_file
from bridge.features.knowledge.passages import passages

log = logging.getLogger(__name__)

FORMAT = 5  # change it with the way that passages or terms are made, and every file is indexed again
MOST_CHARACTERS = 2_000_000
MOST_PASSAGES = 500_000
MOST_REMOVED_SHARE = 0.25  # of an index, past which it is built afresh
UNREADABLE = {
    "unsupported": "it is not text, or a document of a known kind",
    "encrypted": "it is locked with a password",
    "no_text": "it has no text",
    "damaged": "it is damaged",
    "too_complex": "it takes too much memory to read",
    "too_slow": "it takes too long to read",
}


class Indexer:
    """Its index has only files that it has seen itself, so what another folder left under its name is never found."""

    def __init__(self, db: Database, name: str, tree: Tree, site: DocsSite) -> None:
        self._db, self.name, self.tree, self.site = db, name, tree, site
        self.index = PassageIndex()
        self.current = asyncio.Event()  # the index holds what the latest look found
        self.trouble: str | None = None
        self.look_seconds = 0.0
        self._seen: FolderContents | None = None

    async def refresh(self) -> bool:
        """Whether anything has changed."""
        listing = await asyncio.to_thread(self._look)
        has_changed = listing is not None and listing != self._seen
        if listing and has_changed:
            self.current.clear()
            await self._update(listing.files)
            self._seen = listing
            if self.index.removed > MOST_REMOVED_SHARE * len(self.index.ids):
                self.index = await self._compacted()
            counts = f"{len(self.index.files)} of {len(listing.files)} documents, in {len(self.index)} passages"
            log.info("[%s]: indexed %s. %s", table_name(self.name), counts, listing.skipped_kinds)
        self.current.set()
        return has_changed

    def _look(self) -> FolderContents | None:
        """A folder that cannot be read keeps its passages, since it may only be unmounted."""
        began = time.monotonic()
        try:
            listing, self.trouble = list_files(self.tree), None
        except OSError as error:
            if self.trouble != str(error):
                log.error("The knowledge folder cannot be searched: %s", error)
            listing, self.trouble = None, str(error)
        self.look_seconds = time.monotonic() - began
        return listing

    async def _update(self, files: dict[str, Source]) -> None:
        stored, seen = await store.files(self._db, self.name), self._seen.files if self._seen else {}
        for path in (stored.keys() | seen.keys()) - files.keys():
            self.index.remove(path)
            await store.replace(self._db, self.name, path)
        for path, file in files.items():
            if seen.get(path) != file:
                await self._index(path, file, stored[path]["digest"] if path in stored else None)

    async def _index(self, path: str, file: Source, stored_digest: str | None) -> None:
        try:
            terms = await self._stored_terms(path, file, stored_digest)
        except (OSError, Unreadable) as error:
            reason = UNREADABLE[error.reason] if isinstance(error, Unreadable) else error.strerror or str(error)
            log.warning("%s is left out of the knowledge: %s", path, reason)
            self.index.remove(path)
            await store.replace(self._db, self.name, path, problem=reason)
        else:
            await self.index.put(path, terms)

    async def _stored_terms(self, path: str, file: Source, stored_digest: str | None) -> dict[int, str]:
        """Stores the file's passages first, if it has changed."""
        data, digest = await asyncio.to_thread(self._read, file)
        if digest == stored_digest:
            return await store.terms(self._db, self.name, path)
        text, cut = await read_document(path, "", data, most_chars=MOST_CHARACTERS)
        if cut:
            log.warning("Only the first %d characters of %s can be searched.", len(text), path)
        found = await asyncio.to_thread(lambda: passages(self.name, path, storable(text.replace("\0", "")), self.site))
        if not found:
            raise Unreadable("no_text")
        if len(self.index) - len(self.index.files.get(path, ())) + len(found) > MOST_PASSAGES:
            raise OSError(f"the folder would have more than {MOST_PASSAGES} passages")
        await store.replace(self._db, self.name, path, found, digest=digest)
        return {passage.id: passage.terms for passage in found}

    def _read(self, file: Source) -> tuple[bytes, str]:
        digest = hashlib.sha256(repr((FORMAT, *self.site)).encode())
        digest.update(data := read_file(file))
        return data, digest.hexdigest()

    async def _compacted(self) -> PassageIndex:
        fresh = PassageIndex()
        for path in self.index.files:
            await fresh.put(path, await store.terms(self._db, self.name, path))
        return fresh
