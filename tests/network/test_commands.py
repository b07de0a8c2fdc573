"""`doctor` and `init` behind a proxy."""

import os

import pytest

from bridge.app.plugins import load_config
from chatbridge_testkit.model import KEY
from tests.admin.test_init import pointed_at, tokens
from tests.fakes.fixtures import only
from tests.fakes.proxy import PASSWORD, disguised

anywhere = only("discord")


async def test_doctor_names_each_route(bot, platform, model, proxy, command):
    platform.url = disguised(platform.url, "api.bot.test")
    bot.configure(network={"proxy": proxy.url("socks5")}, **{platform.name: platform.settings()})
    code, output = await command("doctor", "--live", platform.group().key)
    assert code == 0, output
    assert f"The route to {platform.url} is through the proxy {proxy.url('socks5', None)}." in output
    assert f"The route to {model.url.removesuffix('/v1')} is direct." in output
    assert "from proxy under [network]" in output


@anywhere
async def test_doctor_says_when_there_is_no_proxy(bot, command):
    bot.configure()
    assert "network: No proxy is set, so connections are direct." in (await command("doctor"))[1]


@anywhere
@pytest.mark.parametrize("kind", ["http", "socks5"])
@pytest.mark.parametrize("trouble", ["is down", "refuses", "is silent", "wants another password"])
async def test_doctor_blames_the_proxy(bot, platform, proxy, hide, command, kind, trouble):
    hide()
    bot.configure(mcp={"s": {"url": f"{platform.url}/mcp"}})
    os.environ["ALL_PROXY"], proxy.trouble = proxy.url(kind), trouble
    if trouble == "is down":
        await proxy.__aexit__()
    elif trouble == "wants another password":
        proxy.login = "ann", "other"
    code, output = await command("doctor", "--seconds", "0.3" if trouble == "is silent" else "30")
    finding, remedy = output.partition("FAILED  network: ")[2].splitlines()[:2]
    assert (code, proxy.url(kind, None) in finding, "check ALL_PROXY" in remedy) == (1, True, True), output
    assert PASSWORD not in output and "[hidden]" not in output


@anywhere
@pytest.mark.parametrize("kind", ["http", "socks5", "socks4"])
async def test_an_mcp_server_that_the_proxy_keeps_away(bot, proxy, command, kind):
    proxy.trouble = "refuses"
    bot.configure(network={"proxy": proxy.url(kind)}, mcp={"s": {"url": "https://mcp.bot.test/mcp"}})
    _, output = await command("doctor")
    assert proxy.url(kind, None) in output.partition("FAILED  mcp.s: ")[2], output


@anywhere
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
async def test_doctor_finds_a_bad_certificate_setting(bot, command, variable):
    bot.configure()
    os.environ[variable] = str(bot.folder / "missing")
    code, output = await command("doctor")
    assert (code, output.count("FAILED  network"), variable in output) == (1, 1, True)


async def test_init_checks_through_the_proxy_and_saves_it(bot, platform, model, proxy, hide, command):
    hide()
    bot.config_file.unlink()
    answers = [model.url, "scripted", KEY, platform.name, *tokens(platform)]
    code, output = await command(*pointed_at(platform), "--proxy", proxy.url(), answers=answers)
    assert (code, "FAILED" in output) == (0, False), output
    assert proxy.reached == {"api.bot.test", "model.bot.test"}
    assert load_config(bot.config_file).network.proxy.get_secret_value() == proxy.url()


@anywhere
async def test_init_blames_the_proxy_and_keeps_a_variable_out_of_the_file(bot, model, proxy, command):
    os.environ["CHATBRIDGE_NETWORK_PROXY"], proxy.trouble = proxy.url("socks5"), "refuses"
    code, output = await command("init", answers=[disguised(model.url, "model.bot.test"), "scripted", KEY, "k", ""])
    assert (code, "FAILED  network: There is no route" in output) == (0, True), output
    assert "socks5" not in bot.config_file.read_text()
