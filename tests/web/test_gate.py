"""The token, the cookie, Host and Origin."""

import asyncio
import logging
import re

import aiohttp
import pytest

from bridge.app.plugins import load_config
from bridge.common.errors import AdminError
from chatbridge_testkit.waiting import until
from tests.web.conftest import BEARER, TOKEN, heard, on_sqlite

GETS = "/ /dashboard /static/chat.js /metrics /api/events /api/chats/main/messages /api/chats /api/overview /api/charts"
POSTS = "/api/chats/main/messages /api/turns/x/retry /api/turns/x/resend /api/pairing/x/approve /logout /healthz"


async def cookie_from(site, path):
    response = await site.call("GET", path, headers={})
    assert (response.status, response.headers["Location"]) == (303, "/")
    (cookie,) = response.cookies.values()
    return cookie, {"Cookie": f"{cookie.key}={cookie.value}"}


async def test_everything_but_health_needs_the_token(site):
    await site.start()
    assert TOKEN not in site.link
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {TOKEN}é"}, {"Cookie": f"a={TOKEN}"}):
        for method, paths in (("GET", f"{GETS} /api/fate /api/transcript /nothing /?token="), ("POST", POSTS)):
            for path in paths.split():
                assert (await site.call(method, path, headers=headers)).status == 401, path
    assert (await site.call("GET", f"/api/overview?token={TOKEN}", headers={})).status == 401
    assert (await site.call("GET", "/healthz", headers={})).status == 200


@on_sqlite
async def test_a_generated_token_is_printed_to_a_terminal_kept_privately_and_stored_nowhere_else(
    site, bot, caplog, monkeypatch
):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    caplog.set_level(logging.DEBUG, "bridge")
    await site.start(web={"token": ""})
    token = site.link.partition("?token=")[2]
    cookie, logged_in = await cookie_from(site, f"/?token={token}")
    assert (cookie["httponly"], cookie["samesite"], token in cookie.value) == (True, "Lax", False)
    posted = await site.call("POST", "/api/chats/main/messages", headers=logged_in, json={"text": f"see {site.link}"})
    assert posted.status == 200

    await bot.stop()
    (kept,) = [file for file in bot.folder.iterdir() if token.encode() in file.read_bytes()]
    assert (kept.name, kept.stat().st_mode & 0o777) == ("chatbridge.db-web-token", 0o600)
    assert token not in caplog.text
    await site.start(web={"token": ""})
    assert (await site.call("GET", "/", headers=logged_in)).status == 200


async def test_a_log_gets_no_token_and_the_command_line_gives_a_link_that_works_once(site, bot):
    await site.start(web={"token": ""})
    assert site.link == f"{site.url}/"
    code, output = await bot.cli("login")
    path = re.search(r"/\?token=\w+", output)[0]
    _, logged_in = await cookie_from(site, path)
    assert (code, (await site.call("GET", "/", headers=logged_in)).status) == (0, 200)
    assert (await site.call("GET", path, headers={})).status == 401


async def test_logging_out_ends_that_login_and_its_sockets_and_no_other(site):
    await site.start()
    (_, leaving), (_, staying) = [await cookie_from(site, f"/?token={TOKEN}") for _ in range(2)]
    async with site.socket(leaving) as closed, site.socket(staying) as still_open:
        assert (await site.call("POST", "/logout", headers=leaving)).status == 303
        await site.post("hello")
        assert (await closed.receive(timeout=10)).type is not aiohttp.WSMsgType.TEXT
        await heard(still_open, role="assistant")
    await site.bot.stop()
    await site.start()
    assert [(await site.call("GET", "/", headers=each)).status for each in (leaving, staying)] == [401, 200]


async def test_a_new_token_ends_old_logins(site, bot):
    await site.start()
    _, logged_in = await cookie_from(site, f"/?token={TOKEN}")
    await bot.stop()
    await site.start(web={"token": TOKEN[::-1]})
    assert (await site.call("GET", "/", headers=logged_in)).status == 401


async def test_host_and_origin_are_checked_even_with_the_token(site):
    await site.start(web={"allowed_hosts": ["Bot.example.com"]})
    for headers, status in [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "bot.example.com", "Origin": "https://bot.example.com"}, 200),
        ({"Origin": "https://bot.example.com"}, 200),
        ({"Origin": site.url}, 200),
        ({"Host": "other.example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "https://bot.example.com:8443"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert (await site.call("GET", "/api/overview", headers=BEARER | headers)).status == status, headers
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await site.socket(origin="https://other.example.com")


async def test_a_port_that_is_taken_does_not_stop_the_bot(bot, platform, caplog):
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0) as other:
        port = other.sockets[0].getsockname()[1]
        await bot.start(web={"enabled": True, "port": port})
        await until(lambda: f"port {port}: Address already in use" in caplog.text)
        await platform.say(platform.dm(), "hello")
        await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Re: hello"]


@pytest.mark.parametrize(("key", "value"), [("token", "hunter2"), ("allowed_hosts", ["https://hunter2.example.com/"])])
def test_unusable_settings_are_named_and_not_quoted(bot, key, value):
    bot.configure(web={"host": "0.0.0.0", key: value})
    with pytest.raises(AdminError, match=f"web(.|: ){key}(: expected| needs)") as raised:
        load_config(bot.config_file)
    assert "hunter2" not in str(raised.value)
