"""Fetches what was said while a connection was down, for platforms that do not queue it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol
from weakref import WeakValueDictionary

from channels.backoff import Backoff, at_most
from channels.contract import Bookmark
from channels.errors import Rejected, RetryLater, SendError
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

# A chat that has been quiet for longer is fetched when someone next writes in it.
SWEEP_WINDOW = 30 * 24 * 3600
SWEEP_WORKERS = 4
SWEEP_BURST = 40  # the most recent chats, which are not paced
SWEEP_PATIENCE = 10.0  # a chat that takes longer goes on by itself, and the sweep moves to the next
LONGEST_HOLD = 2.0  # of live events behind a gap, once someone waits for an answer
PATIENCE = 10  # times that until then: other lines had better be late than out of order, in a room above all

ReadOn = Callable[[Chat, str], AsyncIterator[Incoming | str]]
"""Yields a chat's messages after a cursor, oldest first. A bare cursor says that nothing up to it is left to yield."""


class Inbox(Protocol):
    """The part of `Host` that catching up needs. An adapter wraps it to add chats that have no stored cursor."""

    async def accept(self, event: Incoming) -> None: ...

    async def bookmarks(self, active_since: float, after: Bookmark | None) -> Sequence[Bookmark]: ...

    async def discover(self) -> Iterable[Chat]:
        """Chats that the platform says may have a gap. It is asked once, after the first page of bookmarks."""

    async def cursor(self, chat: Chat) -> str | None: ...


@dataclass(slots=True)
class _Gap:
    filling: asyncio.Task[None]
    released: asyncio.Event = field(default_factory=asyncio.Event)  # live events no longer wait for it


class CatchUp:
    """A chat's live events wait a moment for its gap, so order holds wherever the gap is short.

    After that they overtake it. They then carry the gap's cursor and not their own, so no stored cursor jumps over it.
    """

    def __init__(
        self,
        host: Inbox,
        history: ReadOn,
        chats_a_second: float = math.inf,
        mirrors: Callable[[Chat], bool] = lambda _: False,
    ) -> None:
        self._mirrors = mirrors
        self._arriving: dict[str, asyncio.Event] = {}  # by the message's id
        self._host = host
        self._history = history
        self._pause = 1 / chats_a_second
        self._current: set[Chat] = set()
        self._gaps: dict[Chat, _Gap] = {}
        # How far each open gap has been read. The host cannot say: it may store no cursor for what it ignores.
        self._reached: dict[Chat, str] = {}
        self._locks: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._sweep: asyncio.Task[None] | None = None

    def reconnected(self) -> None:
        """Call it on each connection that may have missed events, before any of its events is passed on."""
        self.close()
        self._current = set()
        self._sweep = asyncio.create_task(self._sweep_chats())

    async def accept(self, event: Incoming) -> None:
        chat = event.chat
        async with self._locks.setdefault(chat, asyncio.Lock()):
            if chat not in self._current:
                released = self._gap(chat).released
                await at_most(LONGEST_HOLD * PATIENCE, released.wait())
                released.set()
            if event.cursor and chat not in self._current:
                event = replace(event, cursor=self._reached.get(chat))
            await self._host.accept(event)

    @contextmanager
    def arriving(self, message_id: str) -> Iterator[None]:
        """From when a live message comes off the wire until it is stored, since a thread may hang from it by then."""
        stored = self._arriving.setdefault(message_id, asyncio.Event())
        try:
            yield
        finally:
            self._arriving.pop(message_id, None)
            stored.set()

    def hurry(self, chat: Chat) -> None:
        """Someone there is waiting for an answer."""
        if chat not in self._current:
            asyncio.get_running_loop().call_later(LONGEST_HOLD, self.release, chat)

    def release(self, chat: Chat) -> None:
        """Lets the chat's live events overtake its gap at once."""
        if gap := self._gaps.get(chat):
            gap.released.set()

    def is_current(self, chat: Chat) -> bool:
        return chat in self._current

    def close(self) -> None:
        if self._sweep:
            self._sweep.cancel()
        for gap in self._gaps.values():
            gap.filling.cancel()
        self._gaps = {}

    def _gap(self, chat: Chat) -> _Gap:
        if chat not in self._gaps:
            self._gaps[chat] = _Gap(asyncio.create_task(self._fill(chat)))
        return self._gaps[chat]

    async def _sweep_chats(self) -> None:
        room, begun = asyncio.Semaphore(SWEEP_WORKERS), 0

        async def visit(chat: Chat) -> None:
            try:
                if chat not in self._current:
                    await asyncio.wait([self._gap(chat).filling], timeout=SWEEP_PATIENCE)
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

    async def _await_root(self, thread: Chat) -> None:
        """In a room, a reply that was stored before its root would find nothing to hang from on the other sides."""
        if thread.parent not in self._current:
            await asyncio.wait([self._gap(thread.parent).filling], timeout=LONGEST_HOLD * PATIENCE)
        if root := self._arriving.get(thread.thread or ""):
            await root.wait()

    async def _fill(self, chat: Chat) -> None:
        if chat.thread and self._mirrors(chat):
            await self._await_root(chat)
        backoff = Backoff(longest=60)
        while True:
            before = self._reached.get(chat)
            try:
                await self._read_on(chat)
                break
            except Rejected as error:
                log.warning("Cannot read what was missed in %s: %s", chat.key, error)
                break
            except Exception as error:
                level = logging.INFO if isinstance(error, RetryLater) and error.after else logging.WARNING
                is_bug = not isinstance(error, SendError)
                log.log(level, "Catching up on %s is delayed: %s", chat.key, error, exc_info=is_bug)
                if self._reached.get(chat) != before:
                    backoff.reset()
                await backoff.wait(error)
        self._current.add(chat)
        self._reached.pop(chat, None)
        self.release(chat)
        self._gaps.pop(chat, None)

    async def _read_on(self, chat: Chat) -> None:
        if not (cursor := self._reached.get(chat) or await self._host.cursor(chat)):
            return
        self._reached[chat] = cursor
        async for found in self._history(chat, cursor):
            if isinstance(found, str):
                self._reached[chat] = found
                continue
            await self._host.accept(found)
            if found.cursor and found.chat == chat:
                self._reached[chat] = found.cursor
