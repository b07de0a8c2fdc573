"""A provider with an automatic prompt cache, a wall clock that can skip ahead, and chats to run up a bill with."""

import asyncio
import bisect
import json
import random
import time

from bridge.engine.agent.compaction import BRIEFLY, INSTRUCTIONS
from bridge.engine.hooks.context import Tool
from chatbridge_testkit.model import Reply, calls, event, last_user_text, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import Person

WORDS = ["kettle", "orchard", "ladder", "voyage", "marble", "thicket", "anvil", "parcel", "meadow", "compass"]
CACHE_SECONDS, LEAST_CACHED = 600, 1024
HOURS = 3600


def prose(words, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def is_summary(body):
    return body["messages"][0]["content"] in (BRIEFLY, INSTRUCTIONS)


def _shared(one, other):
    """The length of their common start."""
    return bisect.bisect(range(len(one) + 1), False, key=lambda length: not other.startswith(one[:length])) - 1


class Clock:
    def __init__(self, monkeypatch):
        self.ahead, real = 0, time.time
        monkeypatch.setattr(time, "time", lambda: real() + self.ahead)
        monkeypatch.setattr("bridge.engine.turns.condensing.CHECK_SECONDS", 0.01)

    async def pause(self, bot, seconds=3 * HOURS):
        """Returns when all that was due has been summed up."""
        self.ahead += seconds
        await rested(bot)


async def rested(bot):
    condenser = bot.app._runner.condenser
    await asyncio.sleep(0.02)
    await until(lambda: not condenser._busy and all(due.at > time.time() for due in condenser._due.values()))


class Provider:
    """A token is four bytes. A cached one costs a tenth, and one of output four times. `costs` has each request's."""

    def __init__(self, answer, summary=None):
        self._answer, self._summary, self._cache = answer, summary or prose(150, 0), []
        self.costs, self.shares = [], []

    def __call__(self, body):
        text, now = json.dumps([body.get("tools"), *body["messages"]]), time.time()
        self._cache = [(at, seen) for at, seen in self._cache[-20:] if now - at < CACHE_SECONDS]
        sent = len(text) // 4
        cached = max((_shared(text, seen) // 4 for _, seen in self._cache), default=0)
        cached *= cached >= LEAST_CACHED
        self._cache.append((now, text))
        reply = says(self._summary) if is_summary(body) else self._answer(body)
        self.costs.append(sent - 0.9 * cached + is_summary(body) * len(self._summary))  # replies cost any bot the same
        self.shares.append(cached / sent)
        usage = {"prompt_tokens": sent, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": cached}}
        delta = {"content": "".join(reply.parts)}
        for name, arguments in reply.calls:
            function = {"name": name, "arguments": json.dumps(arguments)}
            delta["tool_calls"] = [{"index": 0, "id": f"call_{len(self.costs)}", "function": function}]
        ending = f"data: {json.dumps({'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n".encode()
        return Reply(raw=[event(delta, "tool_calls" if reply.calls else "stop"), ending])


async def long_chat(bot, platform, model, clock, turns, sitting, words):
    """The cost of a turn in one private chat, whose replies have that many words."""
    model.respond = provider = Provider(lambda body: says(prose(words, last_user_text(body))))
    person = Person(bot, platform)
    for turn in range(turns):
        if turn and turn % sitting == 0:
            await clock.pause(bot)
        clock.ahead += 40
        await person.ask(prose(20, turn))
    return sum(provider.costs) / turns


async def help_channel(bot, platform, model, askers):
    """What each asker costs, with any summary after their turn. Each question needs a search that finds 6 KB."""

    async def search(_, arguments):
        return prose(850, arguments["query"])

    def answer(body):
        question = last_user_text(body)
        return (
            says(prose(70, question)) if body["messages"][-1]["role"] == "tool" else calls("docs", {"query": question})
        )

    bot.tools.append(Tool("docs", "Search the manual.", {"type": "object"}, search, read_only=True))
    model.respond, costs = (provider := Provider(answer)), []
    for number in range(1, askers + 1):
        before = len(provider.costs)
        await Person(bot, platform, number, platform.group()).ask(prose(15, number))
        await rested(bot)
        costs.append(sum(provider.costs[before:]))
    return costs


def many_tools(count):
    """Of about 200 tokens each, as is usual for an MCP server's."""

    async def run(*_):
        return prose(60, 0)

    fields = {name: {"type": "string", "description": prose(12, name)} for name in WORDS[:5]}
    schema = {"type": "object", "properties": fields}
    return [Tool(f"shop__{n}", prose(25, n), schema, run, read_only=True, on_demand=True) for n in range(count)]
