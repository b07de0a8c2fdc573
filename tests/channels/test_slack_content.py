"""What the Slack adapter has to ask for: a thread's root, a file's details, and a mention's twin."""

import asyncio

import pytest

from channels.messages import Quote
from channels.slack import directory, twins
from chatbridge_testkit.host import listening, outgoing
from chatbridge_testkit.platform import File
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.fakes.slack_api import BOT_USER
from tests.fakes.slack_rules import rate_limited

pytestmark = only("slack")
PICTURE = File("cat.png", "image/png", b"a cat")


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(directory, "PATIENCE", 30)
    monkeypatch.setattr(directory, "CONTENT_PATIENCE", 30)
    monkeypatch.setattr(twins, "LONGEST_WAIT", 30)


async def limited():
    return rate_limited(30)


def connect_file(platform):
    return {"id": platform.host_file(PICTURE)["id"], "mode": "file_access", "file_access": "check_file_info"}


def unannounced_mention(platform, chat):
    return platform.record(chat, user="U1", text=f"<@{BOT_USER}> what is this?", files=[platform.host_file(PICTURE)])


async def test_a_threads_root_comes_whole_and_its_files_can_be_downloaded(platform, host, channel):
    shared = {"is_share": True, "author_id": "U3", "text": "passed on"}
    text = "*look* " + "long " * 1000 + "<@U4>"
    root = platform.record(platform.group(), user="U2", text=text, files=[connect_file(platform)], attachments=[shared])
    await platform.say(await platform.thread(platform.group(), root["ts"]), "what is this?", mention=True)
    quote = (await host.event(text="what is this?")).quote
    assert (quote.author, quote.text) == ("Person2", text.replace("<@U4>", "@Person4"))
    assert quote.markdown.startswith("**look**") and quote.forwards == (
        Quote("", "Person3", "passed on", author_id="U3"),
    )
    assert await channel.download(quote.attachments[0], 100) == PICTURE.data


async def test_a_root_that_cannot_be_fetched_is_missing_until_it_can(platform, host, channel, monkeypatch):
    monkeypatch.setattr(directory, "KEEP_FAILED_CONTENT", 0)
    thread = await platform.thread(platform.group())
    platform.overrides["conversations.replies"] = limited
    quote = (await host.event(id=await platform.say(thread, "one"))).quote
    assert quote == Quote(thread.thread, author_id="U9", missing=True)
    platform.overrides.clear()
    quote = (await host.event(id=await platform.say(thread, "two"))).quote
    assert quote == Quote(thread.thread, "Person9", "A topic", author_id="U9")


async def test_a_root_is_quoted_as_it_now_is(platform, host, channel):
    group = platform.group()
    mine = await platform.thread(group, await channel.send(group, outgoing("a preview")))
    theirs = await platform.thread(group, await platform.say(group, "a secret"))
    for thread in (mine, theirs):
        await host.event(id=await platform.say(thread, "one"))
    await channel.edit(group, mine.thread, outgoing("the answer"))
    await platform.delete(group, theirs.thread)
    assert (await host.event(id=await platform.say(mine, "two"))).quote.text == "the answer"
    assert (await host.event(id=await platform.say(theirs, "two"))).quote == Quote(theirs.thread)


async def test_a_slack_connect_file_and_a_blocks_picture_are_looked_up(platform, host, channel):
    gone = {"id": "FGONE", "file_access": "check_file_info"}
    url = f"https://files.slack.com/files-pri/T1-{platform.host_file(PICTURE)['id']}/cat.png"
    block = {"type": "image", "alt_text": "Tom", "slack_file": {"url": url}}
    await platform.write(platform.dm(), "look", files=[connect_file(platform), gone], blocks=[block])
    file, lost, picture = (await host.event(text="look")).attachments
    assert (file.kind, file.name, lost.kind, picture.kind, picture.text) == (
        "image",
        "cat.png",
        "other",
        "image",
        "Tom",
    )
    assert await channel.download(file, 100) == await channel.download(picture, 100) == PICTURE.data


async def test_a_mention_waits_for_its_twin_and_keeps_its_place(platform, host, channel, monkeypatch):
    monkeypatch.setattr(twins, "PATIENCE", 30)
    message = unannounced_mention(platform, platform.group())
    await platform.announce_mention("C1", message)
    await platform.say(platform.group(), "next")
    await platform.announce("C1", message)
    await until(lambda: not platform.unacknowledged)
    assert [(event.text, len(event.attachments)) for event in host.events] == [("what is this?", 1), ("next", 0)]
    assert platform.called("conversations.replies") == []


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_mention_without_a_twin_is_read_from_history(platform, host, channel, monkeypatch, in_thread):
    monkeypatch.setattr(twins, "PATIENCE", 0)
    chat = await platform.thread(platform.group()) if in_thread else platform.group()
    platform.record(chat, user="U2", text="earlier")
    await platform.announce_mention(chat.id, unannounced_mention(platform, chat))
    event = await host.event(text="what is this?")
    assert (event.chat, event.mentioned, event.attachments[0].name) == (chat, True, "cat.png")


@pytest.mark.parametrize("history", [limited, lambda: asyncio.Event().wait()], ids=["refused", "hanging"])
async def test_a_mention_is_answered_even_without_twin_and_history(platform, host, channel, monkeypatch, history):
    monkeypatch.setattr(twins, "PATIENCE", 0)
    monkeypatch.setattr(twins, "LONGEST_WAIT", 0.1)
    platform.overrides["conversations.replies"] = history
    await platform.announce_mention("C1", unannounced_mention(platform, platform.group()))
    assert (await host.event(text="what is this?")).mentioned


async def test_a_kill_between_the_twins_loses_no_file(platform, host, monkeypatch):
    monkeypatch.setattr(twins, "PATIENCE", 30)
    async with listening(platform, host):
        await platform.announce_mention("C1", unannounced_mention(platform, platform.group()))
        await until(lambda: platform.called("users.info"))
    assert (host.offered, len(platform.unacknowledged)) == ([], 1)
    monkeypatch.setattr(twins, "PATIENCE", 0)
    async with listening(platform, host):
        await platform.redeliver()
        assert len((await host.event(text="what is this?")).attachments) == 1
