"""Child processes, for work that holds the GIL, cannot be cancelled, or parses a stranger's file."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress


@asynccontextmanager
async def python_child(
    module: str, *arguments: str, stderr: int | None = None, env: Mapping[str, str] | None = None
) -> AsyncIterator[Process]:
    """Run a module with piped input and output, and kill it on leaving."""
    # -P keeps the working folder out of its imports. Its own session keeps Ctrl-C for the engine to handle.
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        module,
        *arguments,
        stdin=PIPE,
        stdout=PIPE,
        stderr=stderr,
        env=env,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
