"""Short ways to talk to the bot and to make its model use a tool."""

from chatbridge_testkit.model import calls


class Talk:
    def __init__(self, bot, platform, model):
        self.bot, self.platform, self.model, self.sent = bot, platform, model, 0

    async def send(self, chat, text, person=None):
        self.sent += 1
        await self.platform.say(chat, text, person=person, mention=chat not in map(self.platform.dm, range(1, 5)))

    async def say(self, chat, text, person=None):
        """Returns what the bot answers."""
        before = len(self.platform.posts[chat])
        await self.send(chat, text, person)
        await self.bot.settled(self.sent)
        return "\n".join(self.platform.texts(chat)[before:])

    async def use(self, chat, tool, arguments=None, person=None):
        """Returns the tool's result."""
        self.model.will(calls(tool, arguments), "Done.")
        await self.say(chat, "please", person)
        role, result = self.model.heard()[-1]
        assert role == "tool"
        return result

    async def prompt(self, chat, person=None):
        await self.say(chat, "hello", person)
        return self.model.briefing()


def offered(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


async def start(bot, platform, model, **tables):
    await bot.start(**tables)
    return Talk(bot, platform, model)
