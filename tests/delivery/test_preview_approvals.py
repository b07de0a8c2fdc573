"""A preview gives way to a request for approval, so that the chat reads in the order in which things happened."""

import asyncio

import pytest

from chatbridge_testkit.model import calls, says
from chatbridge_testkit.waiting import until
from tests.delivery.watching import preview_is_recorded
from tests.engine.helpers import tool

pytestmark = pytest.mark.usefixtures("brisk_previews")


@pytest.fixture
def chat(bot, platform):
    bot.tools.append(tool("pay", needs_approval=True)[0])
    return platform.group()


async def asked(bot, platform, chat):
    await until(lambda: any(post.buttons for post in platform.posts[chat]))
    await until(lambda: not bot.rows("SELECT 1 FROM outbox WHERE state = 'pending'"))


def openings(platform, chat):
    return [text.split()[0] for text in platform.texts(chat)]


async def test_a_tool_is_not_shown_as_running_until_it_is_allowed(bot, platform, model, chat):
    await bot.start()
    model.will(calls("pay", mid_call=(written := asyncio.Event())), says("Paid", go_on := asyncio.Event(), " now."))
    await platform.say(chat, "go", mention=True)
    await until(lambda: bot.rows("SELECT 1 FROM turns WHERE checkpoint IS NOT NULL"))
    written.set()
    await asked(bot, platform, chat)
    await asyncio.sleep(0.5)  # long enough for a preview to have come
    assert openings(platform, chat) == ["May"]
    await platform.say(chat, "!allow")
    await until(lambda: "Paid" in platform.texts(chat))
    go_on.set()
    await bot.settled(2)
    assert openings(platform, chat) == ["May", "Allowed", "Paid"]


@pytest.mark.parametrize("restart", [False, True])
async def test_the_reply_comes_below_the_question(bot, platform, model, chat, restart):
    await bot.start()
    model.will(calls("pay", {}, "Wait a moment.", go_on := asyncio.Event()), "Paid.")
    await platform.say(chat, "go", mention=True)
    await preview_is_recorded(bot)
    go_on.set()
    await asked(bot, platform, chat)
    if restart:
        await bot.restart()
    await platform.say(chat, "!allow")
    await bot.settled(2)
    assert openings(platform, chat) == ["May", "Allowed", "Wait", "Paid."]
