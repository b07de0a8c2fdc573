"""Puts the proxy settings into force, and tells how they route what the config names."""

import asyncio
import os
import ssl
from collections.abc import Iterator

import aiohttp
from yarl import URL

from bridge.common import secrets
from bridge.common.errors import AdminError
from bridge.config.schema import Config
from channels import network
from channels.checks import Finding, failed, ok


def follow_config(config: Config) -> None:
    """For this process, and for the children that download models. Call it before the first connection."""
    try:
        routes = network.Routes.choose(config.network.parsed_proxy, config.network.no_proxy)
    except ValueError as error:
        raise AdminError(str(error)) from None
    network.follow(routes)
    if routes.proxies:
        secrets.remember(secret for proxy in routes.proxies.values() for secret in proxy.secrets())
        # The hub's Xet downloader has a network stack of its own. Without it, files come by the hub's usual client.
        os.environ.update(routes.variables(), HF_HUB_DISABLE_XET="1")


async def check_routes(config: Config, seconds: float) -> list[Finding]:
    routes, findings = network.routes(), list(_about_certificates())
    if not routes.proxies:
        return [ok("No proxy is set, so connections are direct."), *findings]
    for scheme, proxy in routes.proxies.items():
        findings.append(ok(f"The proxy for {scheme} is {proxy}, from {routes.sources[scheme]}."))
    servers = dict.fromkeys(URL(url).origin() for url in config.urls() if url)
    async with network.session(timeout=aiohttp.ClientTimeout(total=seconds)) as http:
        return findings + await asyncio.gather(*(_check_route(http, server) for server in servers))


async def _check_route(http: aiohttp.ClientSession, server: URL) -> Finding:
    routes = network.routes()
    if not (proxy := routes.proxy_for(server)):
        return ok(f"The route to {server} is direct.")
    remedy = (
        f"See that the proxy runs and allows this host, and check {routes.sources[server.scheme]}. "
        "A host on your own network belongs in no_proxy under [network], and a private CA in SSL_CERT_FILE."
    )
    try:
        async with http.head(server, allow_redirects=False) as answer:
            # Without a tunnel, these are how a proxy says that it cannot or will not get through.
            if server.scheme == "http" and not proxy.is_socks and answer.status in (502, 503, 504):
                return failed(f"Through the proxy {proxy}, {server} gives HTTP {answer.status}.", remedy)
    except aiohttp.ClientConnectorError as error:
        return failed(f"There is no route to {server}: {error}.", remedy)
    except (aiohttp.ClientError, TimeoutError):
        return failed(f"Through the proxy {proxy}, {server} gives no answer.", remedy)
    return ok(f"The route to {server} is through the proxy {proxy}.")


def _about_certificates() -> Iterator[Finding]:
    """OpenSSL passes over a bad path in silence."""
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=file)
            yield ok(f"Certificates are checked against {file}, from SSL_CERT_FILE.")
        except OSError:
            yield failed(f"No certificate can be read from {file}.", "Point SSL_CERT_FILE at a PEM file, or unset it.")
    if folders := os.environ.get("SSL_CERT_DIR"):
        if any(map(os.path.isdir, folders.split(os.pathsep))):
            yield ok(f"Certificates are checked against {folders}, from SSL_CERT_DIR.")
        else:
            yield failed(f"There is no folder at {folders}.", "Correct SSL_CERT_DIR, or unset it.")
