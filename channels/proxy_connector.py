"""An aiohttp connector that sends each request directly, or through an HTTP or SOCKS proxy."""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from aiohttp import ClientRequest, ClientTimeout
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from aiohttp.connector import Connection
from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as Tunnel
from yarl import URL

from channels.proxy import Proxy

CONNECT_SECONDS = 10
TUNNEL_TYPES = {"http": ProxyType.HTTP, "socks5": ProxyType.SOCKS5, "socks4": ProxyType.SOCKS4}


class ProxyFailure(aiohttp.ClientProxyConnectionError):
    """aiohttp would report a proxy's refusal like an answer of the server, with the proxy's password in it."""

    def __init__(self, key: ConnectionKey, proxy: object, reason: str) -> None:
        super().__init__(key, OSError(None, f"the proxy {proxy} gave no connection to {key.host}: {reason}"))

    def __str__(self) -> str:
        return str(self.strerror)

    __repr__ = __str__


class _ForwardedResponse(aiohttp.ClientResponse):
    """Plain HTTP has no tunnel, so the proxy's demand for a login comes in place of the server's answer."""

    async def start(self, connection: Connection) -> Self:
        await super().start(connection)
        if self.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise ProxyFailure(connection._key, connection._key.proxy, _refusal(self.status))
        return self


class ProxyConnector(aiohttp.TCPConnector):
    def __init__(self, proxy_for: Callable[[URL], Proxy | None]) -> None:
        super().__init__(limit=0)
        self._proxy_for = lru_cache(256)(proxy_for)

    async def connect(self, req: ClientRequest, traces: list[Any], timeout: ClientTimeout) -> Connection:
        proxy = self._proxy_for(req.url.origin())
        if not proxy or _needs_own_tunnel(proxy, req):
            req.update_proxy(None, None, None)  # an SDK may have read the environment by itself
        elif req.is_ssl():
            # As a header, the login stays out of the connection's key, which errors show.
            req.update_proxy(URL(str(proxy)), None, proxy.headers)
        else:
            req.update_proxy(URL(str(proxy)), None, None)
            req.headers.update(proxy.headers)
            req.response_class = _ForwardedResponse
        return await super().connect(req, traces, timeout)

    async def _create_connection(
        self, req: ClientRequest, traces: list[Any], timeout: ClientTimeout
    ) -> ResponseHandler:
        if not (proxy := self._proxy_for(req.url.origin())):
            return await super()._create_connection(req, traces, timeout)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                if req.proxy:
                    return await super()._create_connection(req, traces, timeout)
                return await self._through_tunnel(proxy, req)
        except Exception as error:
            raise ProxyFailure(req.connection_key, proxy, _reason(error)) from None

    async def _through_tunnel(self, proxy: Proxy, req: ClientRequest) -> ResponseHandler:
        host = req.url.raw_host or ""
        tunnel = Tunnel(TUNNEL_TYPES[proxy.scheme], proxy.host, proxy.port, proxy.user, proxy.password, rdns=True)
        sock = await tunnel.connect(host, req.port or 0)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        context = self._get_ssl_context(req)
        name = (req.server_hostname or host).rstrip(".") if context else None
        _, protocol = await self._loop.create_connection(self._factory, sock=sock, ssl=context, server_hostname=name)
        return protocol


def _needs_own_tunnel(proxy: Proxy, req: ClientRequest) -> bool:
    """aiohttp speaks no SOCKS. It would also forward a plain WebSocket as a request, whose upgrade proxies drop."""
    return proxy.is_socks or (proxy.scheme == "http" and "Upgrade" in req.headers and not req.is_ssl())


def _reason(error: BaseException) -> str:
    match error:
        case aiohttp.ClientHttpProxyError():
            return _refusal(error.status)
        case aiohttp.ClientConnectorError(__cause__=BaseException() as cause):
            return _reason(cause)
        case ssl.SSLCertVerificationError():
            return f"a certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason})"
        case TimeoutError():
            return "no answer came in time"
        case OSError(errno=int(number)):
            return os.strerror(number) if number > 0 else "its name cannot be resolved"
        case ProxyError():
            return str(error)[:200]
    return f"it hung up, or is another kind of proxy ({type(error).__name__})"


def _refusal(status: int) -> str:
    hint = ", so it wants another user and password" if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED else ""
    return f"it answered with HTTP {status}{hint}"
