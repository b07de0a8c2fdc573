"""Keeps a message that kills the process from looping, without blaming the turns that ran beside it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from channels.backoff import at_most

SUSPECT_AT = 3  # crashes without progress; from here on the turn runs alone
GUILTY_AT = 5
LONGEST_ALONE = 60  # seconds; a suspect that is merely slow must not hold everyone up


class Quarantine:
    def __init__(self) -> None:
        self._alone = asyncio.Lock()
        self._suspects = self._others = 0
        self._no_suspects, self._no_others = asyncio.Event(), asyncio.Event()
        self._count(0, 0)

    def must_wait(self, crashes: int) -> bool:
        return crashes >= SUSPECT_AT or self._suspects > 0

    def admit(self, crashes: int) -> contextlib.AbstractAsyncContextManager[None]:
        return self._as_suspect() if crashes >= SUSPECT_AT else self._as_other()

    @contextlib.asynccontextmanager
    async def _as_other(self) -> AsyncIterator[None]:
        await self._no_suspects.wait()
        self._count(0, +1)
        try:
            yield
        finally:
            self._count(0, -1)

    @contextlib.asynccontextmanager
    async def _as_suspect(self) -> AsyncIterator[None]:
        with contextlib.ExitStack() as isolation:
            self._count(+1, 0)
            isolation.callback(self._count, -1, 0)
            await self._alone.acquire()
            isolation.callback(self._alone.release)
            await at_most(LONGEST_ALONE, self._no_others.wait())
            isolation.callback(asyncio.get_running_loop().call_later(LONGEST_ALONE, isolation.close).cancel)
            yield

    def _count(self, suspects: int, others: int) -> None:
        self._suspects += suspects
        self._others += others
        for count, none in ((self._suspects, self._no_suspects), (self._others, self._no_others)):
            none.clear() if count else none.set()
