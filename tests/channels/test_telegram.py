"""Telegram's own ways of polling and sending. What all platforms share is in the contract suite."""

import asyncio
import io
import itertools
import zipfile

import pytest
from aiohttp import web

from channels import network
from channels.backoff import Backoff
from channels.bubbles import split
from channels.errors import ChatMoved, FormatRejected, Misconfigured, OutcomeUnknown, Rejected, RetryLater
from channels.messages import Attachment, Bubble, Button, Chat, Upload
from channels.telegram import polling, transport
from chatbridge_testkit.host import assert_no_secret, listening, outgoing
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.fakes.telegram_rules import Refusal

pytestmark = only("telegram")

BOLD = Bubble("bold", {"entities": [{"type": "bold", "offset": 0, "length": 4}]}, plain="bold")
RICH = Bubble("Title", {"rich_message": {"html": "<h1>Title</h1>"}}, plain="Title")


def refuse(description, status=400):
    async def override():
        raise Refusal(description, status)

    return override


async def hang():
    await asyncio.Event().wait()


@pytest.mark.parametrize("token", ["", "hunter2", "my token is 12:hunter2", "12:hunter2\n", "12:hunter2/../x"])
async def test_a_malformed_token_is_described_but_never_shown(platform, host, token):
    channel = platform.channel(token=token)
    with pytest.raises(Misconfigured, match=r"telegram\.token.*123456:ABC") as caught:
        await channel.listen(host)
    await channel.close()
    assert "hunter2" not in str(caught.value)
    assert platform.calls == []


async def test_a_server_that_knows_no_such_bot_asks_for_the_admin(platform, host):
    platform.overrides["getMe"] = refuse("Not Found", 404)
    channel = platform.channel()
    with pytest.raises(Misconfigured, match=r"telegram\.api_url"):
        await channel.listen(host)
    await channel.close()


async def test_a_token_revoked_while_running_ends_listening_but_keeps_replies(platform, host):
    channel = platform.channel()
    task = asyncio.create_task(channel.listen(host))
    await until(lambda: host.healthy)
    platform.revoked = True
    await platform.disconnect()
    with pytest.raises(Misconfigured, match=r"telegram\.token"):
        await task
    with pytest.raises(RetryLater):
        await channel.send(platform.dm(), outgoing("later"))
    await channel.close()


async def test_a_conflict_is_named_and_clears_on_a_real_success(platform, host, channel):
    platform.overrides["getUpdates"] = refuse("Conflict: terminated by other getUpdates request", 409)
    await platform.disconnect()
    await until(lambda: sum("another program" in reason for reason in host.troubles) >= 2)
    assert not host.healthy
    platform.overrides.clear()
    await until(lambda: host.healthy)
    await platform.say(platform.dm(), "back")
    await host.event(text="back")


async def test_a_poll_that_never_returns_is_given_up(platform, host, monkeypatch):
    monkeypatch.setattr(polling, "POLL_GRACE", 0.05)
    platform.overrides["getUpdates"] = hang
    await platform.say(platform.dm(), "waiting")
    channel = platform.channel()
    task = asyncio.create_task(channel.listen(host))
    await until(lambda: any("timeout" in reason for reason in host.troubles))
    assert not host.healthy
    monkeypatch.undo()
    platform.overrides.clear()
    await host.event(text="waiting")
    assert host.healthy
    task.cancel()
    await channel.close()


@pytest.mark.parametrize("override", [hang, refuse("Bad Request: BOT_COMMAND_INVALID")])
async def test_the_command_menu_never_holds_up_receiving(platform, host, override):
    platform.overrides["setMyCommands"] = override
    async with listening(platform, host):
        await until(lambda: platform.requests("setMyCommands"))
        await platform.say(platform.dm(), "hello")
        await host.event(text="hello")
    assert host.troubles == []


async def test_a_batch_is_stored_together_and_confirmed_afterwards(platform, host):
    host.gate.clear()
    for text in "abc":
        await platform.say(platform.dm(), text)
    async with listening(platform, host):
        await until(lambda: len(host.offered) == 3)
        assert len(platform.requests("getUpdates")) == 1
        host.gate.set()
        await until(lambda: not platform.queue)
    assert host.texts == ["a", "b", "c"]


async def test_nothing_is_confirmed_when_storing_fails(platform, host):
    async def disk_full(event):
        raise OSError("disk full")

    host.accept = disk_full
    await platform.say(platform.dm(), "precious")
    channel = platform.channel()
    with pytest.raises(OSError, match="disk full"):
        await channel.listen(host)
    await channel.close()
    assert len(platform.queue) == 1


async def test_update_ids_may_start_again_after_a_quiet_spell(platform, host, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0)
    async with listening(platform, host):
        await platform.say(platform.dm(), "old")
        await until(lambda: host.events and not platform.queue)
        polls = len(platform.requests("getUpdates"))
        await until(lambda: len(platform.requests("getUpdates")) > polls)
        platform.update_ids = itertools.count(3)
        await platform.say(platform.dm(), "new")
        await host.event(text="new")


async def test_an_unreadable_update_spoils_nothing_else(platform, host, caplog):
    await platform.say(platform.dm(), "first")
    platform.push("message", {"message_id": 1, "text": "no chat"})
    platform.push("a_future_kind", {})
    platform.push("message", None)
    platform.push("callback_query", "not an object")
    platform.write(platform.dm(), text="no date", date="yesterday")
    await platform.say(platform.dm(), "last")
    async with listening(platform, host):
        await until(lambda: not platform.queue)
    assert host.texts == ["first", "last"]
    assert "Skipping Telegram update 5001" in caplog.text


def answer(result):
    async def override():
        return web.json_response({"ok": True, "result": result})

    return override


@pytest.fixture
def pauses(monkeypatch):
    """The length of each of the poller's pauses, none of which then takes time."""
    lengths = []

    async def wait(backoff, error=None):
        lengths.append(backoff.delay())

    monkeypatch.setattr(Backoff, "wait", wait)
    return lengths


@pytest.mark.parametrize(
    "result", [[], [{"update_id": 1}], [None, {"message": {}}], True], ids=["empty", "repeated", "no_id", "no_list"]
)
async def test_a_poll_that_returns_nothing_new_at_once_causes_a_pause(platform, host, pauses, result):
    async with listening(platform, host):
        platform.overrides["getUpdates"] = answer(result)
        await platform.disconnect()
        await until(lambda: len(pauses) >= 8)
        polls, paused = len(platform.requests("getUpdates")), len(pauses)
        await until(lambda: len(platform.requests("getUpdates")) >= polls + 10)
        assert len(pauses) >= paused + 9
        assert min(pauses[paused:]) > 0.5
        platform.overrides.clear()
        await platform.say(platform.dm(), "still here")
        await host.event(text="still here")


async def test_long_polls_and_busy_ones_follow_each_other_without_a_pause(platform, host, pauses, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0.06)
    monkeypatch.setattr(polling, "HASTY", 0.05)
    async with listening(platform, host):
        for text in "abc":
            await platform.say(platform.dm(), text)
            await host.event(text=text)
        await until(lambda: len(platform.requests("getUpdates")) >= 7)
    assert pauses == []


async def test_every_connection_takes_the_shared_route(platform, host, monkeypatch):
    connectors, usual = [], network.connector
    monkeypatch.setattr(network, "connector", lambda: connectors.append(usual()) or connectors[-1])
    platform.files["file"] = b"content"
    async with listening(platform, host) as channel:
        assert await channel.download(Attachment("file", "a.bin", "file"), 100) == b"content"
    assert [connector.closed for connector in connectors] == [True]


async def test_comments_under_a_channels_post_are_anchored(platform, host):
    group = platform.group()
    post = await platform.channel_post(group, "We open at nine.")
    first = await platform.say(group, "on Sundays too?", reply_to=post)
    await platform.say(group, "beside the comments")
    async with listening(platform, host):
        event = await host.event(text="on Sundays too?")
        await until(lambda: not platform.queue)
    assert (event.anchored, event.chat) == (True, group)
    assert (event.quote.id, event.quote.author, event.quote.text) == (post, "News", "We open at nine.")
    assert not (await host.event(text="beside the comments")).anchored
    await platform.say(group, "and holidays?", reply_to=first)
    async with listening(platform, host):  # after a restart, only Telegram knows that the group has a channel
        assert (await host.event(text="and holidays?")).anchored


@pytest.mark.parametrize("answers", [True, False])
async def test_a_plain_chain_of_replies_is_anchored_only_in_doubt(platform, host, channel, answers):
    if not answers:
        platform.overrides["getChat"] = refuse("Bad Gateway", 502)
    previous = None
    for text in "abcd":
        previous = await platform.say(platform.group(), text, reply_to=previous)
        await host.event(text=text)
    assert [event.anchored for event in host.events] == [False, False, not answers, not answers]
    assert len(platform.requests("getChat")) == 1


@pytest.mark.parametrize(
    ("mime", "method"),
    [
        ("image/png", "sendPhoto"),
        ("image/webp", "sendPhoto"),
        ("image/gif", "sendAnimation"),
        ("video/mp4", "sendVideo"),
    ],
)
async def test_a_spoiler_is_sent_covered(platform, channel, mime, method):
    await channel.upload(platform.dm(), Upload("ending", mime, b"pixels", spoiler=True), outgoing(""))
    await channel.upload(platform.dm(), Upload("start", mime, b"pixels"), outgoing(""))
    assert platform.requests(method)[0]["has_spoiler"] is True
    assert "has_spoiler" not in platform.posts[platform.dm()][1].raw


async def test_a_spoiler_that_cannot_be_covered_shows_no_thumbnail(platform, channel):
    platform.overrides["sendPhoto"] = refuse("Bad Request: PHOTO_INVALID_DIMENSIONS")
    await channel.upload(platform.dm(), Upload("ending.png", "image/png", b"pixels", spoiler=True), outgoing(""))
    name, data = platform.posts[platform.dm()][0].file
    assert (name, zipfile.ZipFile(io.BytesIO(data)).read("ending.png")) == ("ending.png.zip", b"pixels")


async def test_a_press_is_answered_only_once_it_is_stored(platform, host, channel):
    await channel.send(platform.dm(), outgoing("Sure?", buttons=(Button("Yes", "/yes"),)))
    host.gate.clear()
    await platform.press(platform.dm(), platform.posts[platform.dm()][0], "Yes")
    await until(lambda: host.offered)
    await channel.typing(platform.dm(), None)
    assert platform.requests("answerCallbackQuery") == []
    host.gate.set()
    await until(lambda: platform.requests("answerCallbackQuery"))


async def test_a_migration_is_reported_between_the_two_chats_messages(platform, host):
    old, new = Chat("telegram", "-77"), platform.group()
    heard_at_move = []

    async def moved(*chats):
        heard_at_move.append((chats, host.texts))

    host.moved = moved
    await platform.say(old, "before")
    await platform.migrate(old, new)
    await platform.say(new, "after")
    async with listening(platform, host) as channel:
        await host.event(text="after")
        with pytest.raises(ChatMoved) as caught:
            await channel.send(old, outgoing("hello"))
    assert heard_at_move == [((old, new), ["before"])] * 2
    assert caught.value.to == new


@pytest.mark.parametrize("bubble", [BOLD, RICH], ids=["entities", "rich"])
async def test_a_draft_leaves_nothing_and_can_be_stopped(platform, host, channel, bubble):
    topic = await platform.thread(platform.dm())
    await channel.draft(topic, 7, bubble)
    assert len(platform.shown[topic]) == 1
    assert platform.posts[topic] == []
    await platform.stop_draft(topic)
    stop = await host.event(text="/stop")
    assert (stop.chat, stop.kind, stop.sender.id, stop.private) == (topic, "message", platform.user_id(1), True)
    await platform.redeliver()
    await platform.stop_draft(topic)
    await until(lambda: len(host.offered) == 3)
    assert host.texts == ["/stop", "/stop"]


@pytest.mark.parametrize("bubble", [BOLD, RICH], ids=["entities", "rich"])
async def test_formatting_is_sent_and_edited_as_rendered(platform, channel, bubble):
    await channel.send(platform.dm(), outgoing(bubble))
    await channel.edit(platform.dm(), await channel.send(platform.dm(), outgoing("…")), outgoing(bubble))
    assert [bubble.extra.items() <= post.raw.items() for post in platform.posts[platform.dm()]] == [True, True]


async def test_links_get_no_preview(platform, channel):
    message_id = await channel.send(platform.dm(), outgoing("https://example.com"))
    await channel.edit(platform.dm(), message_id, outgoing("https://example.org"))
    for request in platform.requests("sendMessage") + platform.requests("editMessageText"):
        assert request["link_preview_options"] == {"is_disabled": True}


async def test_a_rich_reply_arrives_whole_and_pings_nobody(platform):
    channel = platform.channel(rich=True)
    (bubble,) = split("# Plan\n\n- ask @someone", channel.renderer, whole=True)
    await channel.send(platform.group(), outgoing(bubble))
    await channel.close()
    (post,) = platform.posts[platform.group()]
    assert (post.text, post.pings, "rich_message" in post.raw) == ("Plan\nask @someone", False, True)


@pytest.mark.parametrize(
    ("description", "status", "expected"),
    [
        ("Bad Request: ENTITIES_TOO_LONG", 400, FormatRejected),
        ("Bad Request: a complaint that is new", 400, FormatRejected),
        ("Bad Request: message thread not found", 400, Rejected),
        ("Bad Request: TOPIC_CLOSED", 400, Rejected),
        ("Bad Request: not enough rights to send text messages to the chat", 400, Rejected),
        ("Forbidden: bot was kicked from the supergroup chat", 403, Rejected),
        ("Request Entity Too Large", 413, Rejected),
        ("Internal Server Error: restart", 500, OutcomeUnknown),
        (None, 500, OutcomeUnknown),
    ],
)
async def test_refusals_are_sorted_by_what_can_be_done(platform, channel, description, status, expected):
    platform.overrides["sendMessage"] = refuse(description, status)
    with pytest.raises(expected) as caught:
        await channel.send(platform.dm(), outgoing("hello"))
    assert type(caught.value) is expected


async def test_a_proxys_error_page_does_not_leak_the_token(platform, channel):
    async def error_page():
        return web.Response(status=502, text=f"<html>No route to /bot{platform.settings()['token']}/</html>")

    platform.overrides["sendMessage"] = error_page
    with pytest.raises(OutcomeUnknown) as caught:
        await channel.send(platform.dm(), outgoing("hello"))
    assert_no_secret(platform, caught.value)


async def test_a_send_without_a_response_times_out(platform, channel, monkeypatch):
    monkeypatch.setattr(transport, "CALL_TIMEOUT", 0.05)
    platform.overrides["sendMessage"] = hang
    with pytest.raises(OutcomeUnknown, match="timeout"):
        await channel.send(platform.dm(), outgoing("hello"))


async def test_a_refused_connection_certainly_sent_nothing(platform):
    await platform.__aexit__()
    channel = platform.channel()
    with pytest.raises(RetryLater):
        await channel.send(platform.dm(), outgoing("hello"))
    await channel.close()


@pytest.mark.parametrize("content", [None, bytes(21 << 20)], ids=["gone", "too_big"])
async def test_a_file_that_telegram_withholds_is_refused_for_good(platform, channel, content):
    platform.files = {"file": content} if content else {}
    with pytest.raises(Rejected):
        await channel.download(Attachment("file", "a.bin", "file"), 30 << 20)


async def test_a_failed_download_does_not_leak_the_token(platform, channel):
    async def stale_path():
        return web.json_response({"ok": True, "result": {"file_path": "files/expired"}})

    platform.overrides["getFile"] = stale_path
    with pytest.raises(Rejected) as caught:
        await channel.download(Attachment("file", "a.bin", "file"), 100)
    assert_no_secret(platform, caught.value)
