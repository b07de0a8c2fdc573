"""One task for each key that has work, so that a stuck key delays no other and an idle one costs nothing."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable, Container, Hashable, Iterable
from typing import Generic, TypeVar

from bridge.storage.cluster import Lease
from bridge.storage.database import Database
from channels.backoff import Backoff, at_most

log = logging.getLogger(__name__)
Key = TypeVar("Key", bound=Hashable)

STARTED_AT_ONCE = 2  # for each round of the event loop, which thousands would otherwise hold together


class Bell:
    """Wakes a worker. `news` says that the database may hold work that the worker has not read."""

    def __init__(self) -> None:
        self.news = False
        self.inherited = False  # from a worker that did not finish
        self._woken = asyncio.Event()

    def ring(self) -> None:
        self.news = True
        self.wake()

    def wake(self) -> None:
        """Ends the wait, with no news."""
        self._woken.set()

    def take_news(self) -> bool:
        news, self.news = self.news, False
        return news

    async def wait(self, seconds: float | None = None) -> None:
        await at_most(seconds, self._woken.wait())
        self._woken.clear()


class Workers(Generic[Key]):
    """`serve` reads its key's work from the database. It runs again if it fails, or is woken meanwhile."""

    def __init__(self, serve: Callable[[Key, Bell], Awaitable[object]]) -> None:
        self._serve = serve
        self._running: dict[Key, tuple[asyncio.Task[None], Bell]] = {}
        self._closed = False

    def wake(self, key: Key) -> None:
        if key not in self._running:
            if self._closed:
                return
            bell = Bell()
            self._running[key] = asyncio.create_task(self._run(key, bell), context=contextvars.Context()), bell
        self._running[key][1].ring()

    def is_busy(self, key: Key) -> bool:
        return key in self._running

    async def drain(self, seconds: float) -> None:
        if tasks := [task for task, _ in self._running.values()]:
            await asyncio.wait(tasks, timeout=seconds)

    async def close(self) -> None:
        self._closed = True
        tasks = [task for task, _ in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, key: Key, bell: Bell) -> None:
        await self._serve(key, bell)

    async def _run(self, key: Key, bell: Bell) -> None:
        backoff = Backoff()
        try:
            while bell.take_news():
                try:
                    await self._work(key, bell)
                except Exception:
                    log.exception("Work on %s failed and will be tried again", key)
                    await backoff.wait()
                    bell.ring()
        finally:
            del self._running[key]


class SharedWorkers(Workers[str]):
    """Workers across all the processes on a database. A key is served by one of them at a time, under a claim."""

    def __init__(self, db: Database, topic: str, serve: Callable[[str, Bell], Awaitable[None]]) -> None:
        super().__init__(serve)
        self._db, self._topic = db, topic
        self._held: set[str] = set()
        db.subscribe(topic, self._wake_if_mine)
        db.subscribe(f"{topic}-holder", self._wake_if_held)

    def wake(self, key: str) -> None:
        if not self._wake_if_mine(key):
            self._db.publish(self._topic, key)

    async def pick_up(self, keys: Iterable[str], changed: Container[str] = ()) -> None:
        """For work that nobody may have been told of. A busy worker looks again only if its key has `changed`."""
        woken = 0
        for key in keys:
            if (key in changed or not self.is_busy(key)) and self._wake_if_mine(key):
                woken += 1
                if woken % STARTED_AT_ONCE == 0:
                    await asyncio.sleep(0)

    def _wake_if_mine(self, key: str) -> bool:
        # A chat's threads share its send limits, so they share a home.
        if mine := key in self._held or self._db.cluster.is_home(key.partition("/")[0]):
            super().wake(key)
        return mine

    def _wake_if_held(self, key: str) -> None:
        if key in self._held:
            super().wake(key)

    async def _work(self, key: str, bell: Bell) -> None:
        team, name = self._db.cluster, f"{self._topic} {key}"
        if (claim := await team.claim(name)) is Lease.REFUSED:
            self._db.publish(f"{self._topic}-holder", key)
            return
        bell.inherited = claim is Lease.INHERITED
        self._held.add(key)
        try:
            await self._serve(key, bell)
            await team.release(name)
        finally:
            self._held.discard(key)
