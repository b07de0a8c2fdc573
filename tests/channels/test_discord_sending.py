"""Sending to Discord, beyond the shared contract."""

import asyncio
import time
from dataclasses import replace

import aiohttp
import pytest

from channels.discord import api
from channels.errors import FormatRejected, OutcomeUnknown, Rejected, RetryLater
from channels.messages import Bubble, Button, Upload
from chatbridge_testkit.host import outgoing
from chatbridge_testkit.platform import Fault
from tests.fakes.fixtures import only

pytestmark = only("discord")


@pytest.fixture
async def channel(platform):
    """It never listens: after a restart the outbox may be quicker than the gateway."""
    channel = platform.channel()
    yield channel
    await channel.close()


@pytest.fixture
def an_hour_ago(platform):
    """Sets Discord's clock back, and returns a maker of messages from that time."""
    platform.clock_offset = -3600
    return lambda text, **options: replace(outgoing(text, **options), created_at=time.time() - 3600)


async def test_markdown_passes_and_plain_text_is_escaped(platform, channel):
    bubble = Bubble("**bold**", plain="*stars*")
    for each in (bubble, bubble.unformatted()):
        await channel.send(platform.dm(), outgoing(each))
    formatted, plain = platform.posts[platform.dm()]
    assert (formatted.raw["content"], plain.raw["content"], plain.text) == ("**bold**", r"\*stars\*", "*stars*")


async def test_a_reply_neither_pings_nor_unfurls(platform, channel):
    question = await platform.say(platform.group(), "where?")
    await channel.send(platform.group(), outgoing("https://example.com", reply_to=question))
    (post,) = platform.posts[platform.group()]
    assert (post.reply_to, post.pings, post.raw["flags"]) == (question, False, 4)


async def test_a_reply_goes_unquoted_where_history_is_closed(platform, channel):
    platform.rest.may_read_history = False
    question = await platform.say(platform.group(), "well?")
    await channel.send(platform.group(), outgoing("yes", reply_to=question))
    assert [(post.text, post.reply_to) for post in platform.posts[platform.group()]] == [("yes", None)]


async def test_many_buttons_are_set_in_rows(platform, channel):
    buttons = tuple(Button(f"{number} {'x' * 90}", f"/model {number}") for number in range(12))
    await channel.send(platform.dm(), outgoing("Which?", buttons=buttons))
    assert list(platform.posts[platform.dm()][0].buttons.values()) == [button.command for button in buttons]


async def test_bad_content_is_told_apart_from_other_refusals(platform, channel):
    with pytest.raises(FormatRejected):
        await channel.send(platform.dm(), outgoing("x" * 2001))
    too_big = Upload("a.bin", "application/octet-stream", bytes(channel.capabilities.upload_limit + 1))
    with pytest.raises(Rejected, match="too large") as caught:
        await channel.upload(platform.dm(), too_big, outgoing(""))
    assert not isinstance(caught.value, FormatRejected)


async def test_a_repeat_posts_nothing_even_if_the_original_was_deleted(platform, channel):
    message = outgoing("once")
    original = await channel.send(platform.dm(), message)
    assert await channel.send(platform.dm(), message) == original
    await platform.delete(platform.dm(), original)
    assert (await channel.send(platform.dm(), message)).isdecimal()
    assert platform.posts[platform.dm()] == []


async def test_an_old_send_is_found_in_history_among_lookalikes(platform, channel, an_hour_ago):
    chat = platform.group()
    question, other_question = await platform.say(chat, "mine"), await platform.say(chat, "theirs")
    last = await channel.send(chat, an_hour_ago("a * b", reply_to=question))
    message = an_hour_ago("a * b\n", reply_to=question)
    for _ in range(120):
        await platform.say(chat, r"a \* b")
    await channel.send(chat, an_hour_ago("a * b", reply_to=other_question))
    assert await channel.find(chat, message, last) is None
    sent = await channel.send(chat, message)
    assert await channel.find(chat, message, last) == sent


async def test_without_a_last_delivery_only_later_messages_match(platform, channel, an_hour_ago):
    await channel.send(platform.dm(), an_hour_ago("same"))
    message = an_hour_ago("same")
    message = replace(message, created_at=message.created_at + 1)
    assert await channel.find(platform.dm(), message, None) is None
    platform.clock_offset += 2
    sent = await channel.send(platform.dm(), message)
    assert await channel.find(platform.dm(), message, None) == sent


async def test_an_old_upload_is_found_despite_a_fast_clock(platform, channel, an_hour_ago):
    last = await channel.send(platform.dm(), an_hour_ago("opening"))
    message = an_hour_ago("")
    message = replace(message, created_at=message.created_at + 30)
    sent = await channel.upload(platform.dm(), Upload("reply.md", "text/markdown", b"# Long"), message)
    assert await channel.find(platform.dm(), message, last) == sent


async def test_an_archived_thread_is_reopened_unless_it_is_locked(platform, channel):
    thread = await platform.thread(platform.group())
    message_id = await channel.send(thread, outgoing("draft"))
    platform.archived.add(thread)
    await channel.edit(thread, message_id, outgoing("final"))
    platform.archived.add(thread)
    platform.locked.add(thread)
    for attempt in (channel.edit(thread, message_id, outgoing("late")), channel.send(thread, outgoing("late"))):
        with pytest.raises(Rejected, match="locked"):
            await attempt
    assert platform.texts(thread) == ["final"]


async def test_a_response_that_never_comes_is_an_unknown_outcome(platform, channel, monkeypatch):
    await channel.send(platform.dm(), outgoing("one"))
    platform.after_write = lambda chat: asyncio.Event().wait()
    with monkeypatch.context() as patch, pytest.raises(OutcomeUnknown, match="Timeout"):
        patch.setattr(api, "CALL_TIMEOUT", aiohttp.ClientTimeout(total=0.05))
        await channel.send(platform.dm(), outgoing("two"))


async def test_an_emptied_bucket_holds_back_only_later_sends_to_its_channel(platform, channel):
    platform.rest.bucket = (0, 600)
    await channel.send(platform.group(), outgoing("the last one"))
    with pytest.raises(RetryLater) as caught:
        await channel.send(platform.group(), outgoing("one too many"))
    await channel.send(platform.dm(), outgoing("elsewhere"))
    assert 300 < caught.value.after <= 600
    assert (platform.texts(platform.group()), platform.texts(platform.dm())) == (["the last one"], ["elsewhere"])


async def test_a_bucket_that_is_about_to_refill_is_waited_for(platform, channel):
    platform.rest.bucket = (0, 0.02)
    for text in ("one", "two", "three"):
        await channel.send(platform.dm(), outgoing(text))
    assert platform.texts(platform.dm()) == ["one", "two", "three"]


async def test_a_global_limit_holds_back_every_chat(platform, channel):
    platform.retry_after, platform.rest.limit_is_global = 600, True
    platform.fail(platform.group(), Fault.RATE_LIMIT)
    for chat in (platform.group(), platform.dm()):
        with pytest.raises(RetryLater):
            await channel.send(chat, outgoing("hello"))
    assert [method for method, _ in platform.rest.calls].count("POST") == 1


async def test_a_search_of_history_gets_past_the_rate_limit(platform, channel, an_hour_ago):
    platform.rest.history_limit = (1, 1.2)
    message = an_hour_ago("once")
    for _ in range(101):
        await platform.say(platform.group(), "chatter")
    sent = await channel.send(platform.group(), message)
    assert await channel.find(platform.group(), message, None) == sent


async def test_a_spoiler_is_sent_covered(platform, channel):
    await channel.upload(platform.dm(), Upload("end.png", "image/png", b"pixels", spoiler=True), outgoing(""))
    assert platform.posts[platform.dm()][0].file == ("SPOILER_end.png", b"pixels")
