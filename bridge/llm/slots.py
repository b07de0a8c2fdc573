"""A cap on concurrent model calls."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable


class FairSlots:
    """Waiting chats take turns, however many calls each of them has queued."""

    def __init__(self, capacity: Callable[[], int]) -> None:
        self._capacity = capacity
        self._used = 0
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @contextlib.asynccontextmanager
    async def hold(self, chat: str) -> AsyncIterator[None]:
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(chat, deque()).append(granted)
        self._grant()
        try:
            await granted
            yield
        finally:
            if not granted.cancelled():
                self._used -= 1
                self._grant()

    def _grant(self) -> None:
        while self._waiting and self._used < self._capacity():
            chat = next(iter(self._waiting))
            queue = self._waiting.pop(chat)
            granted = queue.popleft()
            if queue:
                self._waiting[chat] = queue
            if not granted.cancelled():
                self._used += 1
                granted.set_result(None)
