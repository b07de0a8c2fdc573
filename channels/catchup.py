"""Fetches what was said while a connection was down, for platforms that do not queue it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Protocol
from weakref import WeakValueDictionary

from channels.backoff import Backoff
from channels.contract import Bookmark
from channels.errors import Rejected, SendError
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

# A chat that has been quiet for longer is fetched when someone next writes in it.
SWEEP_WINDOW = 30 * 24 * 3600
SWEEP_WORKERS = 4
SWEEP_BURST = 40  # the most recent chats, which are not paced

History = Callable[[Chat, str], AsyncIterator[Incoming]]
"""Yields a chat's messages after a cursor, oldest first. Raises only `SendError`s."""


class Inbox(Protocol):
    """The part of `Host` that catching up needs. An adapter wraps it to add chats that have no stored cursor."""

    async def accept(self, event: Incoming) -> None: ...

    async def bookmarks(self, active_since: float, after: Bookmark | None) -> Sequence[Bookmark]: ...

    async def discover(self) -> Iterable[Chat]:
        """Chats that the platform says may have a gap. It is asked once, after the first page of bookmarks."""

    async def cursor(self, chat: Chat) -> str | None: ...


class CatchUp:
    """A chat's live events wait until its gap is fetched, so order holds and no cursor jumps over a gap."""

    def __init__(self, host: Inbox, history: History, chats_a_second: float = math.inf) -> None:
        self._host = host
        self._history = history
        self._pause = 1 / chats_a_second
        self._current: set[Chat] = set()
        self._locks: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._sweep: asyncio.Task[None] | None = None

    def reconnected(self) -> None:
        """Call it on each connection that may have missed events, before any of its events is passed on."""
        self.close()
        self._current = set()
        self._sweep = asyncio.create_task(self._sweep_chats())

    async def accept(self, event: Incoming) -> None:
        async with self._locks.setdefault(event.chat, asyncio.Lock()):
            await self._fill(event.chat)
            await self._host.accept(event)

    def close(self) -> None:
        if self._sweep:
            self._sweep.cancel()

    async def _sweep_chats(self) -> None:
        room, begun = asyncio.Semaphore(SWEEP_WORKERS), 0

        async def visit(chat: Chat) -> None:
            try:
                async with self._locks.setdefault(chat, asyncio.Lock()):
                    await self._fill(chat)
            except Exception:
                log.exception("Catching up on %s failed, and waits until someone writes there", chat.key)
            finally:
                room.release()

        async with asyncio.TaskGroup() as visits:
            async for chat in self._chats():
                if chat not in self._current:
                    if (begun := begun + 1) > SWEEP_BURST:
                        await asyncio.sleep(self._pause)
                    await room.acquire()
                    visits.create_task(visit(chat))

    async def _chats(self) -> AsyncIterator[Chat]:
        """A page at a time, so that neither the start nor memory grows with the number of chats."""
        since = time.time() - SWEEP_WINDOW
        page = await self._host.bookmarks(since, None)
        for bookmark in page:
            yield bookmark.chat
        for chat in await self._host.discover():
            yield chat
        while page and (page := await self._host.bookmarks(since, page[-1])):
            for bookmark in page:
                yield bookmark.chat

    async def _fill(self, chat: Chat) -> None:
        backoff = Backoff()
        while chat not in (current := self._current):
            try:
                if cursor := await self._host.cursor(chat):
                    async for event in self._history(chat, cursor):
                        await self._host.accept(event)
            except Rejected as error:
                log.warning("Cannot read what was missed in %s: %s", chat.key, error)
            except SendError as error:
                log.warning("Catching up on %s is delayed: %s", chat.key, error)
                await backoff.wait(error)
                continue
            current.add(chat)
