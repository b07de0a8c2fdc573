"""Whether cost stays flat as chats, turns and the database grow."""

import asyncio
import json
import statistics

from bench.figures import milliseconds, show
from bench.history import FIRST_PERSON, LARGE, in_use
from bench.holds import TARGET, longest_hold
from bench.stage import PLATFORMS, staged
from chatbridge_testkit.model import calls
from chatbridge_testkit.waiting import until
from tests.fakes.discord import FakeDiscord


async def crowd():
    """5,000 chats write at once, and the model answers nobody until all are accepted."""
    for platform in PLATFORMS:
        async with staged(platform) as stage:
            await stage.launch()
            stage.model.respond = _held_until(accepted := asyncio.Event(), stage.model.respond)
            talk = asyncio.create_task(stage.converse(range(1, 5001), 1))
            await stage.stored("SELECT count(*) = 5000 FROM turns")
            accepted.set()
            show(f"{platform.name}: CPU a turn, all answered", await talk, "ms")
            show(f"{platform.name}: peak memory", stage.megabytes("VmHWM"), "MB", 500)


def _held_until(event, respond):
    def held(body):
        reply = respond(body)
        reply.parts.insert(0, event)
        return reply

    return held


async def marathon():
    """50,000 turns, in 5,000 chats that come 100 at a time."""
    async with staged() as stage:
        await stage.launch()
        memory, costs = [], []
        for first in range(1, 5001, 100):
            costs.append(await stage.converse(range(first, first + 100), 10))
            memory.append(stage.megabytes())
        show("CPU a turn", statistics.median(costs), "ms")
        show("memory after 5,000 turns", memory[4], "MB")
        show("memory after 50,000 turns, to that", memory[-1] / memory[4], "times", 1.1)


async def idle():
    """All three platforms and the web server, with pacing and quotas, for 30 seconds."""
    async with staged(*PLATFORMS, limited=True) as stage:
        await stage.launch()
        await stage.ask()
        await stage.quiet()
        show("share of a core", await stage.share_of_core(30), "%", 0.5)
        show("memory", stage.megabytes(), "MB")


async def large():
    """100,000 stored chats and a million transcript rows, beside an empty database."""
    for platform, database in (*((each, "SQLite") for each in PLATFORMS), (FakeDiscord, "PostgreSQL")):
        async with in_use(0, platform, database) as fresh, in_use(LARGE, platform, database) as used:
            await _compare(f"{platform.name}, {database}", fresh, used)


async def _compare(name, fresh, used):
    async def start(stage, person):
        await stage.launch()
        await stage.ask(person)

    starts = {fresh: [], used: []}
    for person in range(1, 10):
        for stage, times in starts.items():
            times.append(await milliseconds(start(stage, person)))
            await stage.stop()
    took, empty = (statistics.median(starts[stage]) for stage in (used, fresh))
    show(f"{name}: from the start to the first answer", took, "ms")
    show(f"{name}: the same, to an empty database", took / empty, "times", 1.1)
    for stage in starts:
        await start(stage, 10)
    await asyncio.sleep(3)
    show(f"{name}: memory added, as it catches up", used.megabytes() - fresh.megabytes(), "MB")
    ratios = []
    for first in range(100, 1000, 100):
        people = range(first, first + 50)
        ratios.append(await used.converse(people, 4) / await fresh.converse(people, 4))
    show(f"{name}: CPU a turn, to an empty database", statistics.median(ratios), "times", 1.3)
    ratios = [await milliseconds(used.ask(person)) / await milliseconds(fresh.ask(person)) for person in range(11, 99)]
    show(f"{name}: time of a turn, to an empty database", statistics.median(ratios), "times", 1.3)
    await used.stop()
    await used.launch("holds", used.folder / "holds")
    show(f"{name}: longest hold as catch-up begins", await longest_hold(used, _reconnect), "ms", TARGET)


async def _reconnect(stage):
    await stage.platform.disconnect()
    await until(stage.platform.listening.is_set, 60)
    await stage.ask()
    await asyncio.sleep(1)


async def old():
    """A conversation of 5,000 turns, beside a new one that is given the same context."""
    async with staged() as stage:
        await stage.launch()
        show("CPU a turn in one chat, over its first 50 turns", await stage.converse([1], 50), "ms")
        show("CPU a turn over all 5,000, as the context fills and is compacted", await stage.converse([1], 4950), "ms")
        stage.copy_history(stage.platform.dm(1), stage.platform.dm(2))
        ratios = [await stage.converse([1], 10) / await stage.converse([2], 10) for _ in range(15)]
        show("CPU a turn, to the new one", statistics.median(ratios), "times", 1.3)


async def plans():
    """The plan of each statement of a turn, a group message and the periodic jobs, on the large database."""
    async with in_use(LARGE, limited=True) as stage:
        await stage.launch("plans", file := stage.folder / "plans")
        fake, group = stage.platform, stage.platform.group()
        await stage.ask()
        stage.model.will(calls("remember", {"fact": "Keeps bees"}))
        await stage.ask(FIRST_PERSON)
        overheard = await fake.say(group, "Said to the others")
        await fake.edit(group, overheard, "Said to the others, and edited")
        await stage.ask(chat=group, mention=True)
        await stage.ask(2, chat=group, reply_to=fake.posts[group][0].id)
        await fake.delete(group, overheard)
        await until(lambda: "write_probe" in file.read_text(), 60)  # the health check is the last job to run
        await asyncio.sleep(1)
        schema = dict(stage.rows("SELECT name, sql FROM sqlite_master"))
        statements = [json.loads(line) for line in file.read_text().splitlines()]
        show("statements", len(statements), "")
        for sql, plan in statements:
            for step in plan:
                how, table, *_ = words = [*step.split(), ""]
                if table in schema and (how == "SCAN" or "AUTOMATIC" in words):
                    partial = "INDEX" in words and " WHERE " in (schema.get(words[-2]) or "")
                    print(f"  {step}{', a partial one' * partial}\n      {sql[:110]}")


ALL = (crowd, marathon, idle, large, old, plans)
