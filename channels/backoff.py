"""Waits: between attempts, and for what may never come."""

import asyncio
import random
from collections.abc import Awaitable
from contextlib import suppress

from channels.errors import RetryLater


class Backoff:
    def __init__(self, first: float = 0.25, longest: float = 10.0) -> None:
        self._first = self._next = first
        self._longest = longest

    def delay(self) -> float:
        """The next wait. Jitter keeps chats that failed together from retrying together."""
        delay, self._next = self._next, min(2 * self._next, self._longest)
        return delay * random.uniform(0.8, 1)

    async def wait(self, error: Exception | None = None) -> None:
        asked = error.after if isinstance(error, RetryLater) else None
        await asyncio.sleep(asked or self.delay())

    def reset(self) -> None:
        self._next = self._first


async def at_most(seconds: float | None, waiting: Awaitable[object]) -> None:
    """Goes on without it once the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await waiting
