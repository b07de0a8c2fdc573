"""The embedded model: llama.cpp's server on a loopback port.

It runs in a child process, because loading a model holds the GIL and a download cannot be cancelled.
"""

import asyncio
import json
import logging
import secrets
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec

from bridge.common.children import python_child
from bridge.common.errors import AdminError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
RESTART_PAUSE = 2.0

log = logging.getLogger(__name__)


class LocalModelError(AdminError):
    """The model cannot start. The text says what to do."""


@dataclass(frozen=True, slots=True)
class LocalServer:
    port: int
    api_key: str = field(repr=False)

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


@asynccontextmanager
async def serve(source: str, *, context_tokens: int) -> AsyncIterator[LocalServer]:
    """Serve a hub model or a GGUF file as an OpenAI-compatible endpoint. Cancelling it stops a download."""
    if not all(find_spec(module) for module in ("gguf", "huggingface_hub", "xllamacpp")):
        raise LocalModelError(
            "The embedded model is not installed. Install chatbridge with its `local` extra, "
            "or set base_url and name under [model] to use another server."
        )
    api_key = secrets.token_urlsafe()

    @asynccontextmanager
    async def server(port: int) -> AsyncIterator[tuple[Process, int]]:
        async with python_child("bridge.llm.local.server", source, str(context_tokens), str(port)) as process:
            yield process, await _wait_for_port(process, api_key)

    async def restart_after_crashes(process: Process, port: int) -> None:
        await process.wait()
        while True:
            log.error("The embedded model stopped with code %s. Starting it again.", process.returncode)
            await asyncio.sleep(RESTART_PAUSE)
            try:
                async with server(port) as (process, _):
                    await process.wait()
            except (LocalModelError, OSError) as error:
                log.error("%s", error)

    async with server(port=0) as (process, port):
        restarting = asyncio.create_task(restart_after_crashes(process, port))
        try:
            yield LocalServer(port, api_key)
        finally:
            restarting.cancel()
            await asyncio.wait([restarting])


async def _wait_for_port(process: Process, api_key: str) -> int:
    assert process.stdin and process.stdout
    process.stdin.write(f"{api_key}\n".encode())  # arguments are visible to other users
    match json.loads(await process.stdout.readline() or "null"):
        case {"port": int(port)}:
            return port
        case {"error": str(reason)}:
            raise LocalModelError(reason)
    raise LocalModelError(
        f"The embedded model stopped with code {await process.wait()} while starting. "
        "If memory ran out, choose a smaller model."
    )
