"""A platform that comes from a plug-in."""

import asyncio
import tomllib

import pytest

from bridge import api
from bridge.app.plugins import PLATFORMS
from chatbridge_testkit.model import KEY, says
from chatbridge_testkit.waiting import until
from tests.bot import Bot
from tests.fakes.telegram import FakeTelegram
from tests.intake.helpers import code_in
from tests.plugins.pigeon import NAME, TOKEN


@pytest.fixture
async def bot(tmp_path, model, platform, packages, storage):
    """With nothing in its table but the way to the server."""
    packages.declare(NAME, "tests.plugins.pigeon:SPEC", PLATFORMS)
    bot = Bot(tmp_path, model, platform)
    bot.configure(storage=storage, **{NAME: {"allow": None}})
    yield bot
    await bot.stop()


async def reply_to(bot, text, person=1, chat=None, **how):
    fake = bot.platforms[0]
    before = len(fake.posts[chat := chat or fake.dm(person)])
    message_id = await fake.say(chat, text, person=person, **how)
    await until(lambda: bot.rows("SELECT 1 FROM inbox WHERE event_id = ?", message_id))
    await bot.settled(0)
    return "\n".join(fake.texts(chat)[before:])


async def test_it_is_closed_by_default(bot, platform, model):
    await bot.start()
    code = code_in(await reply_to(bot, "hello"))
    assert not await reply_to(bot, f"/pair {code}")
    assert not await reply_to(bot, "hello")
    assert not await reply_to(bot, "hello", 2, platform.group(), mention=True)
    assert model.requests == []


async def test_those_who_are_allowed_are_no_admins(bot, platform):
    await bot.start(**{NAME: {"allow": ["*"], "deny": [platform.user_id(2)]}})
    assert await reply_to(bot, "hello") == "Re: hello"
    assert "Only an admin" in await reply_to(bot, "/pair")
    assert not await reply_to(bot, "hello", 2)


async def test_allow_takes_its_own_kind_of_id(bot, platform):
    with pytest.raises(api.AdminError, match="expected ids"):
        await bot.start(**{NAME: {"allow": ["@person1"]}})
    await bot.start(**{NAME: {"allow": [platform.user_id(1), platform.group().id]}})
    assert await reply_to(bot, "hello") == "Re: hello"
    assert "hello" in await reply_to(bot, "hello", 2, platform.group(), mention=True)
    assert "private" in await reply_to(bot, "hello", 2)


async def test_an_admin_pairs_a_stranger_and_removes_them(bot, platform):
    await bot.start(**{NAME: {"admins": [platform.user_id(1)]}})
    await reply_to(bot, f"/pair {code_in(await reply_to(bot, 'let me in', 2))}")
    assert await reply_to(bot, "hello", 2) == "Re: hello"
    assert "Removed" in await reply_to(bot, f"/pair remove {NAME}:{platform.user_id(2)}")
    assert "private" in await reply_to(bot, "hello", 2)


async def test_the_latest_cursor_is_kept_whatever_it_looks_like(bot, platform):
    await bot.start(**{NAME: {"allow": ["*"]}})
    for number in range(1, 9):
        message_id = await platform.say(platform.dm(), f"number {number}")
        await bot.settled(number)
        assert bot.rows("SELECT cursor FROM chats") == [(message_id,)]
    assert platform.texts(platform.dm()) == [f"Re: number {number}" for number in range(1, 9)]


async def test_a_platform_that_cannot_edit_gets_no_preview(bot, platform, model):
    await bot.start(**{NAME: {"allow": ["*"]}})
    model.will(says(start := "The start of a slow answer, " * 9, pause := asyncio.Event(), "and its end."))
    asyncio.get_running_loop().call_later(2, pause.set)
    assert await reply_to(bot, "hello") == f"{start}and its end."


async def test_a_room_joins_it_to_a_built_in_platform(bot, platform):
    async with FakeTelegram() as telegram:
        bot.platforms += (telegram,)
        room = {"lobby": {"chats": [platform.group().key, telegram.group().key]}}
        everyone = {"allow": ["*"], "pace": False}
        await bot.start(rooms=room, telegram=telegram.settings() | everyone, **{NAME: everyone})
        await platform.say(platform.group(), "by wing")
        await until(lambda: "by wing" in "".join(telegram.texts(telegram.group())))
        await telegram.say(telegram.group(), "by wire", mention=True)
        await until(lambda: len(platform.posts[platform.group()]) == 2)
        relayed, answer = platform.texts(platform.group())
        assert "by wire" in relayed and answer.startswith("Re:")
        await bot.stop()


async def test_init_asks_for_its_keys_and_doctor_checks_them(bot, platform, model, command):
    bot.config_file.unlink()
    answers = [model.url, "scripted", KEY, NAME, platform.url, "wrong-token", "t", platform.url, TOKEN]
    code, output = await command("init", answers=answers)
    assert code == 0 and "Ask the keeper for a token." in output and "The token was refused." in output
    assert tomllib.loads(bot.config_file.read_text())[NAME] == platform.settings() | {"allow": [], "admins": []}

    with bot.config_file.open("a") as file:
        file.write(f'[chats."{platform.group().key}"]\nrespond = "always"\n')
    code, output = await command("doctor")
    assert code == 0 and f"{NAME}: The token belongs to @bot:loft." in output
    assert f"{platform.group().key}: The bot can read and write there." in output
    code, output = await command("doctor", "--live", platform.group().key)
    assert code == 0, output
    platform.revoked = True
    assert f"FAILED  {NAME}: The token was refused." in (await command("doctor"))[1]


class Flock(api.Table):
    birds: api.Count = 1


async def test_one_plug_in_can_be_a_platform_and_a_feature(bot, packages, monkeypatch):
    async def birds(call):
        return f"{call.settings.of(Flock).birds} birds"

    def setup(registry):
        registry.config.append(Flock)
        registry.commands.append(api.Command("birds", birds, "Counts them"))

    monkeypatch.setattr("tests.plugins.pigeon.setup", setup, raising=False)
    packages.declare(NAME, "tests.plugins.pigeon:setup")
    monkeypatch.setenv("CHATBRIDGE_PIGEON_POST_TOKEN", TOKEN)
    await bot.start(**{NAME: {"allow": ["*"], "birds": 7, "token": None}})
    assert await reply_to(bot, "/birds") == "7 birds"
