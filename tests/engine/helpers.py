import asyncio

from bridge.engine.history.snapshots import decode_messages
from bridge.engine.hooks.context import Tool
from chatbridge_testkit.model import says
from chatbridge_testkit.waiting import until
from turnreply import NOTICES

NO_RETRIES = {"retry_seconds": 0.001}


class Person:
    def __init__(self, bot, platform, number=1, chat=None):
        self._bot, self._platform, self._number, self._in_group = bot, platform, number, chat is not None
        self.chat = chat or platform.dm(number)

    @property
    def seen(self):
        return self._platform.texts(self.chat)

    async def say(self, text, *files):
        """Returns the message's id once it is stored."""
        sent = await self._platform.say(self.chat, text, person=self._number, mention=self._in_group, files=files)
        stored = "SELECT 1 FROM inbox WHERE event_id = ? AND chat = ?"
        await until(lambda: self._bot.rows(stored, sent, self.chat.key))
        return sent

    async def ask(self, text, *files):
        """Returns the new bubbles once the whole bot is at rest."""
        before = len(self.seen)
        await self.say(text, *files)
        await self._bot.settled(0)
        return self.seen[before:]

    async def begin(self, model, text, *parts, then=()):
        """Starts a turn whose response stops after `parts`. Setting the returned event lets it go on."""
        gate, asked = asyncio.Event(), len(model.requests)
        model.will(says(*parts, gate, *then))
        await self.say(text)
        await until(lambda: len(model.requests) > asked)
        return gate


class When(asyncio.Event):
    """A point in a scripted response at which it waits for a condition."""

    def __init__(self, condition):
        self.wait = lambda: until(condition)


def has_partial_call(bot):
    return bot.rows("SELECT 1 FROM turns WHERE json_extract(checkpoint, '$.partial_tool_use.name') = 'write'")


def tool(name, result="done", **more):
    """A tool, and the list of the arguments of its runs. `result` may be a coroutine function."""
    runs = []

    async def run(_, arguments):
        runs.append(arguments)
        return await result() if callable(result) else result

    return Tool(name, name, {"type": "object"}, run, **more), runs


def is_notice(text, key):
    return any(text.startswith(wording[:30]) for wording in NOTICES[key].values())


def remembered(bot):
    """The only conversation's snapshot, as (role, content)."""
    rows = bot.rows("SELECT messages, version FROM snapshots ORDER BY id")
    return [(message.role, message.text) for row in rows for message in decode_messages(*row)]
