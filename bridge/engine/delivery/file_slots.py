"""Bounds the memory of all files that are being downloaded, parsed, transcribed, uploaded or shown to a model."""

import asyncio
import contextlib
import functools
import math
import sys
from collections.abc import AsyncIterator

from bridge.llm.slots import FairSlots

# The largest size in each class, and its slots. A file waits only behind those of its own class.
_CLASSES = {250_000: FairSlots(lambda: 40), 4_000_000: FairSlots(lambda: 4), math.inf: FairSlots(lambda: 2)}
# The same for the pictures of one model request, which holds them until they have been sent.
_REQUESTS = {600_000: FairSlots(lambda: 8), 3_000_000: FairSlots(lambda: 2), math.inf: FairSlots(lambda: 1)}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)


def request_slot(size: int, owner: str) -> contextlib.AbstractAsyncContextManager[None]:
    return next(slots for largest, slots in _REQUESTS.items() if size <= largest).hold(owner)


def size_class(size: int) -> float:
    return next(largest for largest in _CLASSES if size <= largest)


@contextlib.asynccontextmanager
async def file_slot(size: int, owner: str, deadline: float | None = None) -> AsyncIterator[None]:
    """Owners take turns. `deadline` is on the event loop's clock, and limits only the wait."""
    _give_back_large_blocks()
    async with contextlib.AsyncExitStack() as held:
        async with asyncio.timeout_at(deadline):
            await held.enter_async_context(_CLASSES[size_class(size)].hold(owner))
        yield


@functools.cache
def _give_back_large_blocks() -> None:
    """Otherwise glibc keeps freed blocks of up to 32 MB for each thread, far beyond what the slots allow."""
    if sys.platform == "linux":
        import ctypes

        with contextlib.suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 20)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 4 << 20)
