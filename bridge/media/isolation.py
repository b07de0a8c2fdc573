"""Parses a stranger's file in a child process, within bounds that hold for all chats together."""

import asyncio
import functools
import os
import signal
from asyncio.subprocess import DEVNULL
from contextlib import suppress
from typing import NamedTuple, cast

from bridge.common.children import python_child
from bridge.media.parsing import Reason, Unreadable


class Allowance(NamedTuple):
    """Runs one child at a time."""

    megabytes: int
    cpu_seconds: int


# A file that outgrows the quick allowance starts again in the slow one, where it does not hold up ordinary files.
QUICK, SLOW = Allowance(megabytes=64, cpu_seconds=2), Allowance(megabytes=224, cpu_seconds=30)
WALL_SECONDS = 60
PIECE = 1 << 18
# Only what Python needs to start and to find its packages. Any other variable may hold a secret.
INHERITED = (
    "PATH",
    "HOME",
    "LANG",
    "LD_LIBRARY_PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "PYTHONPYCACHEPREFIX",
    "PYTHONDONTWRITEBYTECODE",
)


async def parse_in_child(module: str, data: bytes, *arguments: str) -> bytes:
    """What the function that `module` gives to `parsing.serve` returns for the data and the arguments."""
    try:
        return await _run(QUICK, module, data, arguments)
    except Unreadable as error:
        # Several native decoders report a lack of memory as damage.
        if error.reason not in ("too_complex", "too_slow", "damaged"):
            raise
    return await _run(SLOW, module, data, arguments)


@functools.lru_cache(maxsize=2)
def _lock(loop: asyncio.AbstractEventLoop, allowance: Allowance) -> asyncio.Lock:
    """A lock belongs to one event loop."""
    return asyncio.Lock()


async def _run(allowance: Allowance, module: str, data: bytes, arguments: tuple[str, ...]) -> bytes:
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    try:
        async with (
            _lock(asyncio.get_running_loop(), allowance),
            asyncio.timeout(WALL_SECONDS),
            python_child(module, *map(str, (*allowance, len(data))), *arguments, stderr=DEVNULL, env=env) as child,
        ):
            assert child.stdin and child.stdout
            with suppress(ConnectionError, RuntimeError):  # it has ended already; uvloop raises the latter
                for start in range(0, len(data), PIECE):
                    child.stdin.write(data[start : start + PIECE])
                    await child.stdin.drain()
            child.stdin.close()
            refusal, result = (await child.stdout.readline()).decode().strip(), await child.stdout.read()
            status = await child.wait()
    except TimeoutError:
        raise Unreadable("too_slow") from None
    if status < 0:  # native code aborts or crashes when it is refused memory
        raise Unreadable("too_slow" if status == -signal.SIGXCPU else "too_complex")
    if status or refusal:
        raise Unreadable(cast(Reason, refusal or "damaged"))
    return result
