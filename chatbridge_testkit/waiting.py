import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def until(condition: Callable[[], T | None], within: float = 20) -> T:
    """Wait for a condition and return its value. The limit is generous: it catches hangs and measures nothing."""
    deadline = time.monotonic() + within
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {within} s"
        await asyncio.sleep(0.005)
    return value
