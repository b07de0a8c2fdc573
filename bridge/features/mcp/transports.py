"""How an MCP server is reached: as a child process, or over HTTP."""

import asyncio
import contextlib
import logging
import os
import ssl
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from yarl import URL

from bridge.api import AdminError, redact
from bridge.features.mcp.config import McpServer, filled_in
from channels import network
from channels.proxy import Proxy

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


class ThroughProxy(httpx2.AsyncHTTPTransport):
    """Reports a fault at the proxy as a failure to connect, which proves that the call never arrived."""

    def __init__(self, proxy: Proxy, **options: Any) -> None:
        if proxy.scheme == "socks4":
            raise AdminError(f"MCP cannot go through {proxy}; use a SOCKS 5 or HTTP proxy")
        super().__init__(proxy=proxy.url_with_login, **options)
        self._proxy = proxy

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await super().handle_async_request(request)
        except (httpx2.ProxyError, httpx2.ConnectError) as error:
            raise httpx2.ConnectError(f"the proxy {self._proxy} gave no connection: {error}") from None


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
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):  # its last words say why it stopped
                await errors.ended.wait()


@contextlib.asynccontextmanager
async def over_http(server: McpServer) -> AsyncIterator[Any]:
    headers = filled_in(server.headers)
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise AdminError(f"the header {name} must be one line of ASCII")
    http = await asyncio.to_thread(_http_client, URL(server.url or ""), headers)  # loading the certificates is slow
    transport = streamable_http_client(
        server.url or "", http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with http, transport as streams:
        yield streams


def _http_client(url: URL, headers: dict[str, str]) -> httpx2.AsyncClient:
    options: dict[str, Any] = {"limits": httpx2.Limits(max_connections=None)}
    if any(map(os.environ.get, network.CERTIFICATE_VARIABLES)):
        options["verify"] = ssl.create_default_context()  # as aiohttp does; httpx would read only one of the two
    proxy = network.routes().proxy_for(url)
    return httpx2.AsyncClient(
        headers=headers,
        transport=ThroughProxy(proxy, **options) if proxy else httpx2.AsyncHTTPTransport(**options),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),  # each call has a time limit of its own
        event_hooks={"response": [_check_status]},
    )


async def _check_status(response: httpx2.Response) -> None:
    if response.status_code == 407:
        raise AccessRefused("the proxy wants another user and password (HTTP 407)")
    if response.status_code in (401, 403):
        raise AccessRefused(f"it refused access (HTTP {response.status_code}); check its headers")
    if response.status_code > 501:  # from a gateway, which cannot know what became of the call
        raise BadStatus(f"it answered with HTTP {response.status_code}")
