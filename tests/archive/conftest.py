import pytest

from tests.bridging.conftest import bridge, sides  # noqa: F401
from tests.tools.talking import Talk


class Chatter(Talk):
    async def chat(self, chat, *lines, person=2):
        """Says them to nobody in particular. Returns the last one's id."""
        for line in lines:
            self.sent += 1
            said = await self.platform.say(chat, line, person=person)
        await self.bot.settled(self.sent)
        return said

    async def history(self, chat, person=None, **arguments):
        return await self.use(chat, "history", arguments, person)


@pytest.fixture
async def talk(bot, platform, model):
    await bot.start()
    return Chatter(bot, platform, model)
