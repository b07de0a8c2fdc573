"""How an MCP server is reached: as a child process, or over HTTP."""

import asyncio
import contextlib
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client.oauth import Challenge
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from yarl import URL

from bridge.api import AdminError, redact
from bridge.features.mcp.config import McpServer, filled_in
from bridge.features.mcp.oauth import auth_for
from bridge.features.mcp.routing import transport_to
from channels.backoff import at_most

log = logging.getLogger(__name__)

# On Windows the SDK puts the server in a job, which ends with the bot.
WATCHDOG = [] if sys.platform == "win32" else [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py"))]
CONNECT_SECONDS = 10
LINE_READ = 1 << 16
LINE_LOGGED = 500


class BadStatus(httpx2.RequestError):
    """The SDK would report the status as an error of the tool, with neither its number nor its doubt."""


class AccessRefused(BadStatus):
    pass


class ErrorOutput:
    """Passes a server's standard error to the log. Its end is the first sign that an idle server has died."""

    def __init__(self, name: str, on_end: Callable[[], None]) -> None:
        self._name, self._on_end = name, on_end
        self._lines: deque[str] = deque(maxlen=3)
        self.ended = asyncio.Event()

    @property
    def tail(self) -> str:
        return " | ".join(self._lines)

    def open(self) -> TextIO:
        reading, writing = os.pipe()
        threading.Thread(target=self._read, args=(reading, asyncio.get_running_loop()), daemon=True).start()
        return open(writing, "w")

    def _read(self, descriptor: int, loop: asyncio.AbstractEventLoop) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as stream:
            while line := stream.readline(LINE_READ):
                if shown := "".join(filter(str.isprintable, redact(line)[:LINE_LOGGED])).strip():
                    self._lines.append(shown)
                    log.info("MCP server %s: %s", self._name, shown)
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._on_end)
            loop.call_soon_threadsafe(self.ended.set)


@contextlib.asynccontextmanager
async def over_stdio(server: McpServer, errors: ErrorOutput) -> AsyncIterator[Any]:
    """To `env` the SDK adds only a few harmless variables, such as PATH and HOME."""
    if not server.cwd.is_dir():
        raise AdminError(f"there is no folder at {server.cwd}, its cwd")
    line = [*WATCHDOG, os.path.expanduser(server.command or ""), *server.args]
    parameters = StdioServerParameters(command=line[0], args=line[1:], env=filled_in(server.env), cwd=server.cwd)
    try:
        with errors.open() as pipe:
            async with stdio_client(parameters, pipe) as streams:
                pipe.close()
                yield streams
    finally:
        await at_most(1, errors.ended.wait())  # its last words say why it stopped


@contextlib.asynccontextmanager
async def over_http(name: str, server: McpServer) -> AsyncIterator[Any]:
    headers = filled_in(server.headers)
    for header, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise AdminError(f"the header {header} must be one line of ASCII")

    async def check_status(response: httpx2.Response) -> None:
        if not (server.may_use_oauth and Challenge.from_response(response, server.url or "")):  # the SDK answers those
            _check_status(response)

    http = httpx2.AsyncClient(
        headers=headers,
        auth=auth_for(name, server) if server.may_use_oauth else None,
        transport=await asyncio.to_thread(transport_to, URL(server.url or "")),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),  # each call has a time limit of its own
        event_hooks={"response": [check_status]},
    )
    transport = streamable_http_client(
        server.url or "", http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with http, transport as streams:
        yield streams


def _check_status(response: httpx2.Response) -> None:
    status, request = response.status_code, response.request
    if status == 407:
        raise AccessRefused("the proxy wants another user and password (HTTP 407)", request=request)
    if status in (401, 403):
        raise AccessRefused(f"it refused access (HTTP {status}); check its headers", request=request)
    if status > 501:  # from a gateway, which cannot know what became of the call
        raise BadStatus(f"it answered with HTTP {status}", request=request)
