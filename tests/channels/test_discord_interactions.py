"""Slash commands and buttons: each gets a response in time, and an answer or an explanation."""

import asyncio
import logging

import pytest
from discord import Permissions

from channels import catchup
from channels.contract import CommandInfo
from channels.discord import receiver
from channels.errors import RetryLater
from channels.messages import Button
from chatbridge_testkit.host import assert_no_secret, listening, outgoing
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only

pytestmark = only("discord")
NO_ACCESS = "No puedo leer ni escribir aquí"


async def response_to(platform, interaction):
    return await until(lambda: platform.responses.get(interaction))


async def test_a_command_is_acknowledged_for_good_once_it_is_stored(platform, host, channel, caplog, monkeypatch):
    monkeypatch.setattr(receiver, "INTERACTION_PATIENCE", 600)
    caplog.set_level(logging.DEBUG)
    platform.roles[platform.user_id(1)] = [platform.staff_role]
    host.gate.clear()
    interaction = await platform.command(await platform.thread(platform.group()), "mode", "code")
    await until(lambda: host.offered)
    await channel.typing(platform.dm(), None)  # a round trip, in which an early acknowledgement would arrive
    assert platform.responses == {}
    host.gate.set()
    response = await response_to(platform, interaction)
    assert (response["type"], response["data"]["flags"]) == (4, 64)
    (event,) = host.events
    assert (event.sender.locale, event.sender.roles, event.cursor) == ("es-ES", (platform.staff_role,), None)
    assert event.chat.thread and event.server == platform.server_id
    assert platform.interactions[interaction]["token"] not in caplog.text
    assert_no_secret(platform, caplog.text)


async def test_a_command_is_acknowledged_though_storing_it_is_slow(platform, host, channel):
    host.gate.clear()
    assert (await response_to(platform, await platform.command(platform.dm(), "help")))["data"]["content"] == "/help"
    host.gate.set()
    await host.event(text="/help")


@pytest.mark.parametrize("place", ["dm", "group"])
async def test_a_command_does_not_wait_for_catching_up(platform, host, monkeypatch, place):
    chat = getattr(platform, place)()
    async with listening(platform, host):
        await host.event(id=await platform.say(chat, "before"))
    await platform.say(chat, "missed")
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 600)
    platform.rest.before_read = lambda chat: asyncio.Event().wait()
    async with listening(platform, host):
        await platform.say(chat, "live")
        await response_to(platform, await platform.command(chat, "help"))
        await host.event(text="/help")
    assert host.texts == ["before", "live", "/help"]


async def test_a_command_is_acknowledged_during_a_global_rate_limit(platform, host, channel):
    platform.retry_after, platform.rest.limit_is_global = 600, True
    platform.fail(platform.dm(), Fault.RATE_LIMIT)
    with pytest.raises(RetryLater):
        await channel.send(platform.dm(), outgoing("hello"))
    assert await response_to(platform, await platform.command(platform.dm(), "help"))


@pytest.mark.parametrize("lacking", ["view_channel", "send_messages", "send_messages_in_threads"])
async def test_a_command_that_cannot_be_answered_is_explained_and_not_run(platform, host, channel, lacking):
    chat = await platform.thread(platform.group()) if "threads" in lacking else platform.group()
    platform.app_permissions &= ~Permissions(**{lacking: True}).value
    notice = (await response_to(platform, await platform.command(chat, "help")))["data"]
    assert (NO_ACCESS in notice["content"], notice["flags"], host.offered) == (True, 64, [])


@pytest.mark.parametrize("late", [False, True])
async def test_a_command_in_a_thread_that_is_closed_to_the_bot_is_explained(platform, host, monkeypatch, late):
    monkeypatch.setattr(receiver, "INTERACTION_PATIENCE", 0.01 if late else 600)
    thread = await platform.thread(platform.group())
    platform.archived.add(thread)  # so the bot is not told of it

    async def refuse(chat):
        await until(lambda: platform.responses or not late)
        return Fault.BLOCKED

    platform.rest.before_read = refuse
    async with listening(platform, host):
        interaction = await platform.command(thread, "help")
        notice = (await response_to(platform, interaction))["data"]
        if late:
            notice = await until(lambda: platform.follow_ups.get(interaction))
    assert (NO_ACCESS in notice["content"], notice["flags"], host.offered) == (True, 64, [])


async def test_a_button_outlives_a_restart(platform, host):
    async with listening(platform, host) as channel:
        await channel.send(platform.dm(), outgoing("Again?", buttons=(Button("Retry", "/retry"),)))
    async with listening(platform, host):
        interaction = await platform.press(platform.dm(), platform.posts[platform.dm()][0], "Retry")
        assert await response_to(platform, interaction) == {"type": 6}
        await host.event(text="/retry")


async def test_refused_commands_do_not_stop_receiving(platform, host, caplog):
    host.commands = [CommandInfo("Not Valid", "Discord refuses this name")]
    async with listening(platform, host):
        await until(lambda: "slash commands were not updated" in caplog.text)
        await platform.say(platform.dm(), "hello")
        assert await host.event(text="hello")
