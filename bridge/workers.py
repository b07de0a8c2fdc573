"""One task for each key that has work, so that a stuck key delays no other and an idle one costs nothing."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from channels.backoff import Backoff

log = logging.getLogger(__name__)
Key = TypeVar("Key", bound=Hashable)


class Bell:
    """Wakes a worker. `news` says that the database may hold work that the worker has not read."""

    def __init__(self) -> None:
        self.news = False
        self._stirred = asyncio.Event()

    def ring(self) -> None:
        self.news = True
        self.stir()

    def stir(self) -> None:
        self._stirred.set()

    def take_news(self) -> bool:
        news, self.news = self.news, False
        return news

    async def wait(self, seconds: float | None = None) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stirred.wait()
        self._stirred.clear()


class Workers(Generic[Key]):
    """`serve` reads its key's work from the database. It runs again if it fails, or is woken meanwhile."""

    def __init__(self, serve: Callable[[Key, Bell], Awaitable[None]]) -> None:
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

    async def _run(self, key: Key, bell: Bell) -> None:
        backoff = Backoff()
        try:
            while bell.take_news():
                try:
                    await self._serve(key, bell)
                except Exception:
                    log.exception("Work on %s failed and will be tried again", key)
                    await backoff.wait()
                    bell.ring()
        finally:
            del self._running[key]
