"""What Discord's adapter makes of messages sent while it had no session."""

from dataclasses import replace

import pytest

from channels.discord import directory
from tests.channels.host import listening
from tests.fakes.fixtures import only
from tests.fakes.platform import Fault
from tests.waiting import until

pytestmark = only("discord")


@pytest.fixture
def heard_before(platform, host):
    async def hear(*chats):
        async with listening(platform, host):
            for chat in chats:
                await host.event(id=await platform.say(chat, "before"))
        platform.rest.calls.clear()

    return hear


def history_reads(platform):
    return [path.split("/")[2] for method, path in platform.rest.calls if method == "GET" and path.endswith("messages")]


@pytest.mark.parametrize("place", ["dm", "channel", "thread", "archived thread"])
async def test_a_missed_message_has_the_facts_of_a_live_one(platform, host, place):
    chat = platform.dm() if place == "dm" else platform.group()
    if "thread" in place:
        chat = await platform.thread(chat, await platform.say(chat, "root"))
    platform.roles[platform.user_id(1)] = [platform.staff_role]
    platform.nicknames[platform.user_id(1)] = "Ada"
    text = f"<@&{platform.bot_role}> ask <@&{platform.staff_role}>"
    async with listening(platform, host):
        live = await host.event(id=await platform.say(chat, text))
    missed_id = await platform.say(chat, text)
    if "archived" in place:
        platform.archived.add(chat)
    async with listening(platform, host):
        missed = await host.event(id=missed_id)
    assert missed == replace(live, id=missed_id, cursor=missed_id, sent_at=missed.sent_at)
    assert (missed.mentioned, missed.text) == (True, "ask @Staff")
    assert place == "dm" or (missed.server, missed.sender.roles) == (platform.server_id, (platform.staff_role,))


async def test_a_long_gap_is_read_in_order_with_one_look_at_each_author(platform, host, heard_before):
    await heard_before(platform.group())
    platform.departed.add(platform.user_id(2))
    texts = [str(number) for number in range(230)]
    for text in texts:
        await platform.say(platform.group(), text, person=1 + int(text) % 2)
    async with listening(platform, host):
        await host.event(text=texts[-1])
    assert host.texts == ["before", *texts]
    assert sum("/members/" in path for _, path in platform.rest.calls) == 2


async def test_a_quiet_channel_is_not_fetched(platform, host, heard_before):
    quiet, busy = platform.group(1), platform.group(2)
    await heard_before(quiet, busy)
    await platform.say(busy, "missed")
    async with listening(platform, host):
        await host.event(text="missed")
        await host.event(id=await platform.say(quiet, "live"))
    assert history_reads(platform) == [busy.id]


async def test_new_channels_and_threads_are_discovered_from_the_last_message_heard(
    platform, host, heard_before, caplog
):
    await platform.say(platform.group(2), "from before the bot's time")
    await heard_before(platform.dm())
    platform.rest.forbidden.add(platform.group(3))
    await platform.say(platform.group(3), "behind closed doors")
    await platform.say(platform.group(2), "in a channel")
    await platform.say(await platform.thread(platform.group()), "in a new thread")
    async with listening(platform, host):
        await until(lambda: len(host.events) == 3 and len(history_reads(platform)) == 4)
    assert sorted(host.texts) == ["before", "in a channel", "in a new thread"]
    assert "Cannot read" not in caplog.text


async def test_a_first_dm_that_was_missed_is_found_when_its_author_writes_again(platform, host, heard_before):
    await heard_before(platform.group())
    await platform.say(platform.dm(2), "anyone there?")
    async with listening(platform, host):
        await host.event(id=await platform.say(platform.dm(2), "hello?"))
    assert host.texts == ["before", "anyone there?", "hello?"]


async def test_the_first_start_reads_no_history(platform, host):
    await platform.say(platform.group(), "old")
    async with listening(platform, host):
        await host.event(id=await platform.say(platform.group(), "new"))
    assert (host.texts, history_reads(platform)) == (["new"], [])


async def test_live_messages_wait_for_a_history_that_fails_at_first(platform, host, heard_before):
    await heard_before(platform.dm())
    await platform.say(platform.dm(), "missed")
    platform.retry_after, faults = 0.01, [Fault.OUTAGE, Fault.RATE_LIMIT]

    async def next_fault(chat):
        return faults.pop() if faults else None

    platform.rest.before_read = next_fault
    async with listening(platform, host):
        await host.event(id=await platform.say(platform.dm(), "live"))
    assert host.texts == ["before", "missed", "live"]


async def test_a_server_is_read_when_its_outage_ends(platform, host, heard_before, monkeypatch, caplog):
    await heard_before(platform.group())
    await platform.say(platform.group(), f"<@&{platform.bot_role}> missed")
    monkeypatch.setattr(directory, "LONGEST_SERVER_WAIT", 0)
    platform.server_available = False
    async with listening(platform, host):
        await until(lambda: "its server is unavailable" in caplog.text)
        await platform.gateway.dispatch("GUILD_CREATE", platform.server())
        assert (await host.event(text="missed")).mentioned
