"""How a finished reply is laid out in the chat."""

import itertools
import re

import pytest

from bridge.engine.delivery.packing import TYPING_SPEED
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.delivery.watching import FIVE, Writes, paragraphs
from tests.fakes.fixtures import only

LONG = paragraphs(f"Item{number} " + "word " * 40 + "end." for number in range(160))


@pytest.fixture(autouse=True)
def _without_previews(bot, platform):
    bot.configure(**{platform.name: {"preview": False}})


def items(texts):
    return [int(number) for text in texts for number in re.findall(r"Item(\d+)", text)]


@only("telegram", "discord")  # Slack has no silent messages
async def test_only_the_first_bubble_notifies_and_quotes(bot, platform, model):
    await bot.start()
    model.will(paragraphs(FIVE[:3]))
    asked = await platform.say(platform.group(), "count", mention=True)
    await bot.settled(1)
    posts = platform.posts[platform.group()]
    assert [(post.silent, post.reply_to) for post in posts] == [(False, asked), (True, None), (True, None)]


async def test_paragraphs_are_merged_down_to_the_configured_number(bot, platform, model):
    await bot.start(assistant={"bubbles": 2})
    model.will(paragraphs(["Aa.", "Bb.", "Cc.", "Dd."]))
    await platform.say(platform.dm(), "go")
    await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Aa.\n\nBb.", "Cc.\n\nDd."]


async def test_pauses_come_between_bubbles_with_a_sign_of_life(bot, platform, model):
    await bot.start(assistant={"pauses": True})
    thread, texts = await platform.thread(platform.group()), ["First.", "The second bubble.", "And the third one."]
    writes, typing_before = Writes(platform, thread), []

    async def note_typing(chat):
        typing_before.append(platform.typing[chat])

    platform.after_write = note_typing
    model.will(paragraphs(texts))
    await platform.say(thread, "go", mention=True)
    await bot.settled(1)
    assert platform.texts(thread) == texts
    assert all(later - earlier > 17 / TYPING_SPEED for earlier, later in itertools.pairwise(writes.times))
    assert typing_before[-1] > typing_before[0]


@pytest.mark.parametrize("mode", ["code", "docs"])
async def test_a_whole_text_mode_splits_only_at_the_length_limit(bot, platform, model, mode):
    await bot.start(assistant={"mode": mode})
    model.will(paragraphs(FIVE), LONG[:13_000])
    await platform.say(platform.dm(), "short")
    await bot.settled(1)
    assert platform.texts(platform.dm()) == [paragraphs(FIVE)]
    assert bot.transcript()[1] == ("assistant", paragraphs(FIVE))

    await platform.say(platform.dm(), "long")
    await bot.settled(2)
    bubbles = platform.texts(platform.dm())[1:]
    assert len(bubbles) == {"telegram": 4, "discord": 7, "slack": 2}[platform.name]
    assert items(bubbles) == items([LONG[:13_000]])


async def test_a_very_long_reply_comes_as_its_opening_and_a_file(bot, platform, model):
    await bot.start()
    model.will(LONG)
    await platform.say(platform.dm(), "go")
    await bot.settled(1)
    opening, file = platform.posts[platform.dm()]
    assert opening.text.startswith("Item0 word")
    assert (file.text, file.file) == ("The whole reply is in this file.", ("reply.md", LONG.encode()))
    assert bot.rows("SELECT id FROM files") == []


async def test_a_refused_file_comes_as_bubbles_once_and_before_later_replies(bot, platform, model):
    await bot.start()
    # The opening, the file, the first two bubbles, and then an outage with a restart.
    writes = Writes(platform, platform.dm(), None, Fault.BLOCKED, None, None, lasting=Fault.OUTAGE)
    model.will(LONG, "Later.")
    await platform.say(platform.dm(), "go")
    await writes.reach(5)
    await platform.say(platform.dm(), "more")
    await until(lambda: bot.endings() == ["answered"] * 2)
    await bot.stop()
    writes.faults, writes.lasting = [Fault.BLOCKED], None
    await bot.start()
    await bot.settled(2)
    texts = platform.texts(platform.dm())
    assert items(texts) == list(range(160))
    assert texts[-1] == "Later."
    assert not any(post.file for post in platform.posts[platform.dm()])
    assert bot.rows("SELECT kind FROM outbox WHERE state = 'failed' OR turn_id IS NULL") == [("upload",)]
