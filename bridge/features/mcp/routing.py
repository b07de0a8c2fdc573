"""HTTP connections that follow the bot's settings for proxies and certificates."""

import asyncio
import os
import ssl
from typing import Any

import httpx2
from yarl import URL

from bridge.api import AdminError
from channels import network
from channels.proxy import Proxy


def transport_to(url: URL) -> httpx2.AsyncHTTPTransport:
    """Call it in a thread, since loading the certificates is slow."""
    options: dict[str, Any] = {"limits": httpx2.Limits(max_connections=None)}
    if any(map(os.environ.get, network.CERTIFICATE_VARIABLES)):
        options["verify"] = ssl.create_default_context()  # as aiohttp does; httpx would read only one of the two
    proxy = network.routes().proxy_for(url)
    return ThroughProxy(proxy, **options) if proxy else httpx2.AsyncHTTPTransport(**options)


class AnyHost(httpx2.AsyncBaseTransport):
    """Chooses the route for each request, as OAuth's hosts are known only once they are discovered."""

    def __init__(self) -> None:
        self._used: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._used.append(transport := await asyncio.to_thread(transport_to, URL(str(request.url))))
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._used:
            await transport.aclose()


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
