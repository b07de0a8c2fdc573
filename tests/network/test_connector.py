"""The connector against a proxy that works, and one that does not."""

import traceback

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from channels import network, proxy_connector
from channels.proxy import Proxy
from tests.fakes.proxy import PASSWORD, disguised


@pytest.fixture
async def server():
    async def answer(request):
        if target := request.query.get("to"):
            raise web.HTTPFound(target)
        return web.json_response(dict(request.headers))

    app = web.Application()
    app.router.add_get("/", answer)
    async with TestServer(app) as server:
        yield str(server.make_url("/"))


async def get(proxy_url, url, **options):
    network.follow(network.Routes.choose(Proxy.parse(proxy_url), []))
    async with aiohttp.ClientSession(connector=network.connector()) as http, http.get(url, **options) as answer:
        return await answer.json()


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h", "socks4"])
@pytest.mark.parametrize("password", [PASSWORD, None])
async def test_the_proxy_resolves_the_name(proxy, server, scheme, password):
    if not password:
        proxy.login = None
    headers = await get(proxy.url(scheme, password), disguised(server, "a.bot.test"))
    assert proxy.reached == {"a.bot.test"}
    assert "Proxy-Authorization" not in headers


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_each_hop_of_a_redirect_has_its_own_route(proxy, server, scheme):
    headers = await get(proxy.url(scheme), disguised(server, "a.bot.test"), params={"to": server})
    assert headers["Host"] in server
    assert "Proxy-Authorization" not in headers
    assert proxy.reached == {"a.bot.test"}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("trouble", ["is down", "refuses", "hangs up", "is silent", "wants another password", "TLS"])
async def test_a_fault_is_a_connection_error_that_names_the_proxy(proxy, server, ca, monkeypatch, scheme, trouble):
    proxy.trouble, proxy.tls = trouble, ca.server
    if trouble == "is down":
        await proxy.__aexit__()
    elif trouble == "is silent":
        monkeypatch.setattr(proxy_connector, "CONNECT_SECONDS", 0.05)
    elif trouble == "wants another password":
        proxy.login = "ann", "other"
    with pytest.raises(aiohttp.ClientConnectorError) as failure:
        await get(proxy.url(scheme), disguised(server, "a.bot.test", "https"))
    assert f"the proxy {proxy.url(scheme, None)} gave no connection to a.bot.test: " in str(failure.value)
    reasons = {"is down": "refused", "is silent": "in time", "TLS": "not trusted", "wants another password": "password"}
    assert reasons.get(trouble, "") in str(failure.value)
    shown = repr(failure.value) + repr(failure.value.args) + "".join(traceback.format_exception(failure.value))
    assert not any(secret in shown for secret in Proxy.parse(proxy.url()).secrets())


async def test_a_demand_for_a_login_is_not_taken_for_the_servers_answer(proxy, server):
    with pytest.raises(aiohttp.ClientConnectorError, match="HTTP 407"):
        await get(proxy.url(password="wrong"), disguised(server, "a.bot.test"))
