import pytest

from tests.engine.helpers import Person
from tests.engine.process import ForkedBot


@pytest.fixture
async def forked(tmp_path, model, platform):
    """Not yet launched."""
    bot = ForkedBot(tmp_path, model, platform)
    yield bot
    await bot.end()


@pytest.fixture
def ada(bot, platform):
    """Someone in a private chat. `bot` and `forked` share one folder, so she can talk to either."""
    return Person(bot, platform)


@pytest.fixture
def phrase(bot):
    return lambda key, **fields: bot.app.settings.wording.say(key, "en", **fields)
