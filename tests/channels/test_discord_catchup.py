"""What Discord's adapter makes of messages sent while it had no session."""

import asyncio
from dataclasses import replace

import pytest

from channels import catchup
from channels.discord import directory
from chatbridge_testkit.host import listening, outgoing
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only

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


async def chatter(platform, chat, lines):
    for number in range(lines):
        await platform.say(chat, f"line {number}", person=2)


async def test_a_gap_of_ignored_lines_is_read_once_through_the_rate_limit(platform, host, heard_before):
    await heard_before(platform.group())
    platform.rest.history_limit, store = (5, 1.5), host.accept
    host.accept = lambda event: store(replace(event, cursor=None))
    await chatter(platform, platform.group(), 600)
    await platform.say(platform.group(), "missed", mention=True)
    async with listening(platform, host):
        await host.event(text="missed")
    assert (len(host.offered), len(history_reads(platform))) == (602, 7)


async def test_a_mention_overtakes_a_long_gap_and_a_kill_loses_nothing(platform, host, heard_before, monkeypatch):
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 0.05)
    await heard_before(group := platform.group())
    platform.rest.history_limit = (1, 600)
    await chatter(platform, group, 150)
    await platform.say(group, "missed", mention=True)
    async with listening(platform, host):
        await host.event(text="line 99")
        await host.event(id=await platform.say(group, "live", mention=True))
    assert "missed" not in host.texts
    platform.rest.forget_reads()
    async with listening(platform, host):
        await host.event(text="missed")
    assert len(host.events) == 153


async def test_chatter_keeps_its_order_behind_a_gap_until_someone_asks(platform, host, heard_before, monkeypatch):
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 0.05)
    monkeypatch.setattr(catchup, "PATIENCE", 10_000)
    await heard_before(group := platform.group())
    await platform.say(group, "missed")
    platform.rest.before_read = lambda chat: stuck.wait()
    stuck, before = asyncio.Event(), len(host.events)
    async with listening(platform, host):
        await platform.say(group, "chatter")
        await asyncio.sleep(0.3)
        assert host.texts[before:] == []
        await host.event(id=await platform.say(group, "question", mention=True))
    stuck.set()
    assert host.texts[before:] == ["chatter", "question"]


async def test_a_kill_loses_nothing_in_a_channel_that_has_no_cursor_yet(platform, host, heard_before):
    await heard_before(platform.dm())
    await platform.say(platform.group(), "missed", mention=True)
    await platform.say(platform.dm(), "later")
    never = asyncio.Event()
    platform.rest.before_read = lambda chat: never.wait() if chat == platform.group() else asyncio.sleep(0)
    async with listening(platform, host):
        await host.event(text="later")
    never.set()
    async with listening(platform, host):
        assert (await host.event(text="missed")).mentioned


async def test_of_what_is_past_the_limit_one_page_is_read(platform, host, heard_before):
    platform.clock_offset = -2 * host.catch_up_seconds
    await heard_before(group := platform.group())
    await platform.say(group, "too old", mention=True)
    await chatter(platform, group, 450)
    platform.clock_offset = 0
    await platform.say(group, "recent")
    async with listening(platform, host):
        await host.event(text="recent")
    assert (host.texts[1], len(host.events), len(history_reads(platform))) == ("too old", 102, 2)
    assert sum("/members/" in path for _, path in platform.rest.calls) == 1


async def test_an_old_message_that_was_answered_is_not_taken_for_missed(platform, host, heard_before):
    platform.clock_offset = -2 * host.catch_up_seconds
    await heard_before(platform.dm())
    await platform.say(platform.dm(), "answered")
    channel = platform.channel()
    await channel.send(platform.dm(), outgoing("an answer"))
    await channel.close()
    await platform.say(platform.dm(), "unanswered")
    async with listening(platform, host):
        await host.event(text="unanswered")
    assert host.texts == ["before", "unanswered"]


async def test_an_unreadable_missed_message_is_skipped(platform, host, heard_before):
    await heard_before(platform.dm())
    await platform.say(platform.dm(), "odd", sticker_items=[{}])
    await platform.say(platform.dm(), "fine")
    async with listening(platform, host):
        await host.event(text="fine")
    assert host.texts == ["before", "fine"]
