import pytest

from tests.bot import Bot
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram


@pytest.fixture
async def sides():
    async with FakeTelegram() as telegram, FakeDiscord() as discord, FakeSlack() as slack:
        yield telegram, discord, slack


@pytest.fixture
async def bridge(tmp_path, model, sides, storage):
    """One bot on all three platforms, with a room that joins a group on each. Not yet started."""
    bot = Bot(tmp_path, model, *sides)
    bot.configure(storage=storage, rooms={"lobby": {"chats": [side.group().key for side in sides]}})
    yield bot
    await bot.stop()
