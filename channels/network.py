"""The route of every outgoing connection."""

import io
import os
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Any, Self

import aiohttp
from yarl import URL

from channels.errors import OutcomeUnknown, RetryLater
from channels.proxy import Proxy

# Given as a server's address, 0.0.0.0 and :: mean this machine too.
LOOPBACK = ("localhost", "127.0.0.1", "127.0.0.0/8", "::1", "0.0.0.0", "::")
SYSTEM = "the system's proxy settings"  # of macOS or Windows, which have their own list of exceptions
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


@dataclass(frozen=True, slots=True)
class Routes:
    proxies: dict[str, Proxy] = field(default_factory=dict)  # for "http" and for "https"
    sources: dict[str, str] = field(default_factory=dict)  # the setting that named each
    exempt: tuple[str, ...] = ()

    @classmethod
    def choose(cls, proxy: Proxy | None, exempt: Sequence[str]) -> Self:
        """With no `proxy`, the environment decides. Raises a `ValueError` that names a bad variable."""
        found = urllib.request.getproxies()
        proxies, sources = {}, {}
        for scheme in ("https", "http"):
            if proxy:
                proxies[scheme], sources[scheme] = proxy, "proxy under [network]"
            elif kind := next((kind for kind in (scheme, "all") if found.get(kind, "").strip()), None):
                names = (name for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY") if os.environ.get(name))
                sources[scheme] = next(names, SYSTEM)
                try:
                    proxies[scheme] = Proxy.parse(found[kind])
                except ValueError as error:
                    raise ValueError(f"{sources[scheme]}: {error}") from None
        return cls(proxies, sources, (*exempt, *found.get("no", "").replace(",", " ").split()))

    def proxy_for(self, url: URL) -> Proxy | None:
        proxy = self.proxies.get("https" if url.scheme in ("https", "wss") else "http")
        if not proxy or any(covers(entry, url) for entry in (*LOOPBACK, *self.exempt)):
            return None
        return None if SYSTEM in self.sources.values() and urllib.request.proxy_bypass(url.host or "") else proxy

    def variables(self) -> dict[str, str]:
        """The same routes for a child process, whose libraries read only the environment."""
        if not self.proxies or SYSTEM in self.sources.values():
            return {}
        values = {f"{scheme}_proxy": self.proxies[scheme].url_with_login for scheme in self.proxies}
        values = {"http_proxy": "", "https_proxy": "", "all_proxy": ""} | values
        values["no_proxy"] = ",".join(dict.fromkeys((*LOOPBACK, *self.exempt)))
        return values | {name.upper(): value for name, value in values.items()}


def covers(entry: str, url: URL) -> bool:
    """An entry is *, an address, a range, or a name with its subdomains. An address or a name may have a port."""
    host, entry = (url.raw_host or "").rstrip("."), entry.lower().removesuffix(f":{url.port}")
    try:
        address = ip_address(host)
    except ValueError:
        return entry == "*" or f".{host}".endswith(f".{entry.strip('*.')}")
    try:
        return entry == "*" or address in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False


_routes = Routes()


def follow(routes: Routes) -> None:
    """For the whole process. Call it before the first connection."""
    global _routes
    _routes = routes


def routes() -> Routes:
    return _routes


def connector() -> aiohttp.TCPConnector:
    """Every aiohttp session connects through one of these. Callers cap their own connections, and pass no `proxy`.

    Whatever goes wrong at a proxy is a `ClientConnectorError`, which proves that nothing was sent.
    """
    if not _routes.proxies:
        return aiohttp.TCPConnector(limit=0)
    from channels.proxy_connector import ProxyConnector

    return ProxyConnector(_routes.proxy_for)


def session(**options: Any) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=connector(), cookie_jar=aiohttp.DummyCookieJar(), **options)


@contextmanager
def network_errors(platform: str) -> Iterator[None]:
    """Keeps only an error's class: its text may hold a header or a signed URL."""
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise RetryLater(f"cannot reach {platform} ({type(error).__name__})") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise OutcomeUnknown(f"no answer from {platform} ({type(error).__name__})") from None


async def read_up_to(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """It stops early past `limit` bytes."""
    data = io.BytesIO()  # which gives up its content without a copy
    while data.tell() <= limit and (chunk := await response.content.readany()):
        data.write(chunk)
    return data.getvalue()
