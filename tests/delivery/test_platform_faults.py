"""A platform's own trouble: tokens, conflicts and chats that move."""

import contextlib

import pytest

from bridge.common.errors import AdminError
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.bot import Bot
from tests.delivery.watching import Writes, preview_is_recorded, stream
from tests.fakes.discord import FakeDiscord
from tests.fakes.fixtures import PLATFORMS, only
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.fakes.telegram_rules import Refusal


@pytest.fixture
async def three(tmp_path, model):
    async with FakeTelegram() as telegram, FakeDiscord() as discord, FakeSlack() as slack:
        bot = Bot(tmp_path, model, telegram, discord, slack)
        yield bot
        with contextlib.suppress(AdminError):
            await bot.stop()


async def assert_the_others_answer(bot, broken):
    for platform in bot.platforms:
        if platform is not broken:
            await platform.say(platform.dm(), "hello")
            assert await until(lambda platform=platform: platform.texts(platform.dm())) == ["Re: hello"]


@pytest.mark.parametrize("name", PLATFORMS)
async def test_a_bad_token_stops_only_its_own_platform(three, name):
    broken = three.platforms[PLATFORMS.index(name)]
    broken.revoked = True
    await three.start()
    await until(lambda: "token" in three.app.platforms[name].trouble)
    await assert_the_others_answer(three, broken)


@pytest.mark.parametrize("name", PLATFORMS)
async def test_a_reply_outlives_a_revoked_token(three, model, name, caplog):
    broken = three.platforms[PLATFORMS.index(name)]
    await three.start()
    writes = Writes(broken, broken.dm(), lasting=Fault.RATE_LIMIT)
    await broken.say(broken.dm(), "before")
    await writes.reach(1)
    broken.revoked = True
    await until(lambda: caplog.text.count("is delayed") == 2)
    await assert_the_others_answer(three, broken)
    await until(lambda: len(three.rows("SELECT 1 FROM outbox WHERE state = 'pending'")) == 1)

    await three.stop()
    broken.revoked, writes.lasting = False, None
    await three.start()
    await three.settled(3)
    assert broken.texts(broken.dm()) == ["Re: before"]
    assert len(model.requests) == 3


async def test_the_bot_says_so_when_no_platform_works(bot, platform):
    platform.revoked = True
    with pytest.raises(AdminError, match="No platform is working"):
        await bot.start()
        await bot._task
    bot._task = None


@only("telegram")
async def test_a_second_poller_is_named_until_it_goes(bot, platform):
    async def conflict():
        raise Refusal("Conflict: terminated by other getUpdates request", 409)

    await bot.start()
    state = bot.app.platforms["telegram"]
    platform.overrides["getUpdates"] = conflict
    await platform.disconnect()
    await until(lambda: "another program" in (state.trouble or ""))
    await platform.say(platform.dm(), "hello")
    del platform.overrides["getUpdates"]
    await bot.settled(1)
    assert state.trouble is None
    assert platform.texts(platform.dm()) == ["Re: hello"]


@only("telegram")
@pytest.mark.parametrize("announced", [True, False])
async def test_a_reply_follows_a_group_that_becomes_a_supergroup(bot, platform, model, announced):
    old, new = platform.group(1), platform.group(2)
    await bot.start(telegram={"allow": [old.id]})
    go_on = await stream(platform, model, old, "One.", "\n\nTwo.")
    await preview_is_recorded(bot)
    if announced:
        await platform.migrate(old, new)
    else:
        platform.migrated[old.id] = new.id
    go_on.set()
    await bot.settled(1)
    assert platform.texts(new) == ["One.", "Two."]
    # In the new chat, the preview's id is somebody else's message.
    assert not [fields for _, fields in platform.calls if fields.get("chat_id") == new.id and "message_id" in fields]

    await platform.say(new, "still there?", mention=True)
    await bot.settled(2)
    assert ("assistant", "<p>One.</p>\n\n<p>Two.</p>") in model.heard()
