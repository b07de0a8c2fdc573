"""What the Slack adapter finds in history after it was away."""

import asyncio
import time

import pytest
from aiohttp import web

from channels import catchup
from channels.slack import cursors, history, receiver
from chatbridge_testkit.host import listening, outgoing
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.fakes.slack_rules import rate_limited

pytestmark = only("slack")


async def run_once(platform, host, *chats):
    """A first run, in which someone writes in each chat. Returns the last message's id."""
    async with listening(platform, host):
        for chat in chats:
            event = await host.event(id=await platform.say(chat, "before"))
    return event.id


@pytest.fixture(autouse=True)
def patient_live_events(monkeypatch):
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 60)


def heard(host, chat):
    return [event.text for event in host.events if event.chat == chat]


@pytest.mark.parametrize("fault", [lambda: rate_limited(0.01), lambda: web.Response(status=502)], ids=["429", "502"])
async def test_a_long_gap_arrives_in_order_and_no_page_is_read_twice(platform, host, monkeypatch, fault):
    async def fail_every_other_call():
        return fault() if len(platform.called("conversations.history")) % 2 else None

    monkeypatch.setattr(history, "PAGE", 3)
    await run_once(platform, host, platform.dm())
    texts = [f"away {n}" for n in range(10)]
    for text in texts:
        await platform.say(platform.dm(), text)
    platform.overrides["conversations.history"] = fail_every_other_call
    async with listening(platform, host):
        await platform.say(platform.dm(), "after")
        await host.event(text="after")
    assert host.texts == ["before", *texts, "after"]
    assert len(platform.called("conversations.history")) == 8


@pytest.mark.parametrize("in_thread", [False, True])
async def test_of_what_is_too_old_to_answer_one_page_is_read(platform, host, monkeypatch, in_thread):
    monkeypatch.setattr(history, "PAGE", 3)
    host.catch_up_seconds, old = 3600, int(time.time()) - 7200
    root = platform.record(platform.dm(), user="U1", text="before", ts=f"{old}.000000")["ts"]
    chat = await platform.thread(platform.dm(), root) if in_thread else platform.dm()
    host.stored_cursors[chat] = root
    for number in range(1, 31):
        platform.record(chat, user="U1", text="old", ts=f"{old + number}.000000")
    for number in range(4):
        await platform.say(chat, f"new {number}")
    async with listening(platform, host):
        await host.event(text="new 3", chat=chat)
    assert heard(host, chat) == ["old", "old", "new 0", "new 1", "new 2", "new 3"]


@pytest.mark.parametrize("kind", ["message", "command"])
async def test_a_live_event_overtakes_a_slow_gap_which_survives_a_kill(platform, host, monkeypatch, kind):
    async def limit():
        return rate_limited(60)

    chat = platform.dm()
    await run_once(platform, host, chat)
    await platform.say(chat, "away")
    platform.overrides["conversations.history"] = limit
    with monkeypatch.context() as patch:
        patch.setattr(*((catchup, "LONGEST_HOLD") if kind == "message" else (receiver, "COMMAND_HOLD")), 0.05)
        async with listening(platform, host):
            await (platform.say if kind == "message" else platform.command)(chat, "help")
            await until(lambda: not platform.unacknowledged)
    assert len(host.events) == 2
    platform.overrides.clear()
    async with listening(platform, host):
        await host.event(text="away")


async def test_an_unreadable_message_in_history_is_skipped(platform, host, caplog):
    await run_once(platform, host, platform.dm())
    platform.record(platform.dm(), user="U1", text=["no text"])
    platform.record(platform.dm(), user="U1", text="undated", latest_reply="never")
    await platform.say(platform.dm(), "away")
    async with listening(platform, host):
        await host.event(text="away")
    assert host.texts == ["before", "away"]
    assert "cannot be read" in caplog.text


async def test_a_page_that_points_to_itself_is_the_last(platform, host):
    async def same_page():
        page = {"messages": [], "channels": [], "response_metadata": {"next_cursor": "again"}}
        return web.json_response({"ok": True, **page})

    await run_once(platform, host, platform.dm())
    platform.overrides = {"conversations.history": same_page, "users.conversations": same_page}
    async with listening(platform, host):
        await host.event(id=await platform.say(platform.dm(), "after"))
        await until(lambda: len(platform.called("users.conversations")) == 2)
        await host.event(id=await platform.say(platform.dm(), "later"))
    assert len(platform.called("conversations.history")) == len(platform.called("users.conversations")) == 2


async def test_replies_in_unknown_threads_are_found(platform, host):
    group = platform.group()
    answered = await platform.thread(group, await run_once(platform, host, group))
    await platform.say(answered, "under an old parent")
    new = await platform.thread(group, await platform.say(group, "a new parent"))
    await platform.say(new, "under a new parent")
    await platform.write(new, "also to the channel", subtype="thread_broadcast")
    await platform.say(group, "last")
    async with listening(platform, host):
        await host.event(text="last")
    assert [(event.chat, event.text) for event in host.offered[1:]] == [
        (answered, "under an old parent"),
        (group, "a new parent"),
        (new, "under a new parent"),
        (new, "also to the channel"),
        (group, "last"),
    ]


async def test_a_thread_in_which_only_the_bot_wrote_costs_no_read(platform, host):
    group = platform.group()
    thread = await platform.thread(group, await run_once(platform, host, group))
    async with listening(platform, host) as channel:
        await channel.send(thread, outgoing("an answer"))
    await platform.say(group, "away")
    async with listening(platform, host):
        await host.event(text="away")
    assert platform.called("conversations.replies") == []


async def test_chats_that_began_while_away_are_found(platform, host):
    await run_once(platform, host, platform.dm())
    await platform.say(platform.dm(2), "a new DM")
    await platform.say(platform.group(), "a new channel", mention=True)
    async with listening(platform, host):
        assert (await host.event(text="a new DM")).private
        assert (await host.event(text="a new channel")).mentioned


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_chat_that_no_sweep_reaches_is_fetched_when_someone_writes(platform, host, monkeypatch, in_thread):
    monkeypatch.setattr(cursors, "NEW_CHATS_SWEPT", 0)
    chat = await platform.thread(platform.group()) if in_thread else platform.dm(2)
    await platform.say(chat, "before the first run")
    await run_once(platform, host, platform.dm())
    await platform.say(chat, "away")
    async with listening(platform, host):
        await platform.say(chat, "after")
        await host.event(text="after")
    assert heard(host, chat) == ["away", "after"]


async def test_nothing_from_before_the_first_run_is_answered(platform, host):
    thread = await platform.thread(platform.group())
    chats = (platform.dm(), platform.dm(2), platform.group(), thread)
    for chat in chats:
        await platform.say(chat, "ancient", mention=True)
    await run_once(platform, host, platform.dm())
    async with listening(platform, host):
        for chat in chats:
            await host.event(id=await platform.say(chat, "after"))
    assert host.texts == ["before", *["after"] * 4]


@pytest.mark.parametrize("person", [1, 8], ids=["last_in_the_sweep", "next_in_the_sweep"])
async def test_the_sweep_keeps_within_the_limit_but_a_person_does_not_queue(platform, host, monkeypatch, person):
    chat = platform.dm(person)
    await run_once(platform, host, *map(platform.dm, range(1, 11)))
    monkeypatch.setattr(history, "SWEEP_BURST", 2)
    monkeypatch.setattr(history, "SWEEP_INTERVAL", 1000)
    await platform.say(chat, "away")
    async with listening(platform, host):
        await until(lambda: len(platform.called("conversations.history")) == 2)
        await platform.say(chat, "after")
        await host.event(text="after")
    assert heard(host, chat) == ["before", "away", "after"]
    assert len(platform.called("conversations.history")) == 3


async def test_unreadable_history_does_not_block_new_messages(platform, host, caplog):
    await run_once(platform, host, platform.dm())
    platform.scopes -= {"im:history", "im:read"}
    async with listening(platform, host):
        await platform.say(platform.dm(), "after")
        await host.event(text="after")
    assert "add the scope im:history" in caplog.text


async def test_a_hanging_list_of_chats_does_not_block_new_messages(platform, host):
    await run_once(platform, host, platform.dm())
    platform.overrides["users.conversations"] = asyncio.Event().wait
    async with listening(platform, host):
        await platform.say(platform.dm(), "after")
        assert (await host.event(text="after")).chat == platform.dm()


@pytest.mark.parametrize("listing", ["hangs", "is rate limited"])
async def test_without_the_list_of_chats_a_first_message_from_the_downtime_is_still_found(platform, host, listing):
    async def refuse():
        return await asyncio.Event().wait() if listing == "hangs" else rate_limited(60)

    await run_once(platform, host, platform.dm())
    await platform.say(platform.dm(2), "away")
    platform.overrides["users.conversations"] = refuse
    async with listening(platform, host):
        await platform.say(platform.dm(2), "after")
        await host.event(text="after")
    assert heard(host, platform.dm(2)) == ["away", "after"]
