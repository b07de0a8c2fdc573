"""All the folders: keeps them indexed in the background, and searches them."""

import asyncio
import contextlib
import logging
from collections.abc import Collection
from typing import NamedTuple

from bridge.api import Database, Row, Settings, ToolError, searches
from bridge.features.knowledge import store
from bridge.features.knowledge.config import KnowledgeConfig
from bridge.features.knowledge.embedders import EmbeddingError
from bridge.features.knowledge.indexer import Indexer
from bridge.features.knowledge.links import DocsSite
from bridge.features.knowledge.listing import trees
from bridge.features.knowledge.meaning import Meaning
from bridge.features.knowledge.ranking import rank
from channels.backoff import at_most

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
LOOKING_SHARE = 0.01  # of the time, so a large folder is looked at less often
LONGEST_PAUSE = 60
INDEXING_WAIT = 10.0


class SearchResult(NamedTuple):
    passages: list[Row]
    is_complete: bool


class Library:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings
        table = settings.of(KnowledgeConfig).knowledge_embeddings
        self.meaning = Meaning(db, table) if table else None
        self._config: KnowledgeConfig | None = None
        self._indexers: dict[str, Indexer] = {}
        self._refreshed: Collection[str] | None = None  # the folders' names at the latest look
        self._changed = asyncio.Event()

    @property
    def indexers(self) -> dict[str, Indexer]:
        """Those of the config in force. A folder that has changed in it starts with an empty index."""
        if (config := self._settings.of(KnowledgeConfig)) is not self._config:
            before, self._indexers, self._config = self._indexers, {}, config
            for name, tree in trees(config).items():
                table, old = config.knowledge_folders[name], before.get(name)
                site = DocsSite(table.url, table.anchors)
                is_same = old and (old.tree, old.site) == (tree, site)
                self._indexers[name] = old if old and is_same else Indexer(self._db, name, tree, site)
        return self._indexers

    async def keep_up(self, *_: object) -> None:
        while True:
            await self.refresh()
            took = sum(indexer.look_seconds for indexer in self.indexers.values())
            await asyncio.sleep(max(LOOK_SECONDS, min(LONGEST_PAUSE, took / LOOKING_SHARE)))

    async def refresh(self) -> None:
        now = await asyncio.to_thread(trees, self._settings.of(KnowledgeConfig))
        if now != {name: indexer.tree for name, indexer in self._indexers.items()}:
            self._config = None  # a folder may be a link, which a deployment points elsewhere
        indexers = self.indexers
        for indexer in indexers.values():
            if await indexer.refresh():
                self._changed.set()
        if self._refreshed != indexers.keys():
            for name in await store.folders(self._db) - indexers.keys():
                for path in await store.files(self._db, name):
                    await store.replace(self._db, name, path)
            self._refreshed = indexers.keys()

    async def keep_embedding(self, *_: object) -> None:
        if not (meaning := self.meaning):
            return
        async with contextlib.aclosing(meaning):
            pause = LOOK_SECONDS
            while True:
                if self._changed.is_set() or not meaning.is_working:
                    self._changed.clear()
                    await self.embed(meaning)
                pause = LOOK_SECONDS if meaning.is_working else min(LONGEST_PAUSE, 2 * pause)
                await at_most(pause, self._changed.wait())

    async def embed(self, meaning: Meaning) -> None:
        """Gives a vector to each passage that has none from the present model."""
        try:
            before = meaning.model
            await meaning.connect()
            work = []
            for index in [indexer.index for indexer in self.indexers.values()]:
                if meaning.model != before:
                    index.signs = [None] * len(index.signs)
                work.append((index, await meaning.load(index, await asyncio.to_thread(index.without_vectors))))
            if count := sum(len(slots) for _, slots in work):
                log.info("Indexing %d passages by meaning.", count)
                for index, slots in work:
                    await meaning.fill(index, slots)
                if meaning.is_working:
                    log.info("Indexed %d passages by meaning.", count)
        except EmbeddingError as error:
            meaning.fail(str(error))

    async def search(self, query: object, folders: Collection[str]) -> SearchResult:
        if not isinstance(query, str) or not (attempts := searches(query)):
            raise ToolError("query must be text with at least one word in it.")
        indexers = [indexer for name, indexer in self.indexers.items() if name in folders]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(INDEXING_WAIT):
                for indexer in indexers:
                    await indexer.current.wait()
        if all(indexer.trouble for indexer in indexers):
            raise ToolError("the documents cannot be read now.")
        vector = await self.meaning.of_query(query) if self.meaning else None
        indexes = [indexer.index for indexer in indexers if not indexer.trouble]
        for terms in attempts:
            if rows := await rank(self._db, indexes, terms, vector):
                break
        return SearchResult(rows, all(indexer.current.is_set() and not indexer.trouble for indexer in indexers))
