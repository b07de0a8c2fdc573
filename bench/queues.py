"""Work that piles up in one place. Each figure is for one item, so it should not grow with the pile."""

import asyncio
import time

from bench.figures import show
from bench.holds import TARGET, longest_hold, longest_in, watched
from bench.stage import ANSWER, PLATFORMS, QUESTION, staged
from chatbridge_testkit.model import calls, says
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.tools.mcp_sample import Sample

PILES, CROWD = (100, 2000), 5000
DONE = """SELECT NOT EXISTS (SELECT 1 FROM inbox WHERE state IN ('waiting', 'control'))
    AND NOT EXISTS (SELECT 1 FROM turns WHERE state <> 'finished')
    AND NOT EXISTS (SELECT 1 FROM outbox WHERE state = 'pending')"""


async def _each(name, pile, act, *platforms, **tables):
    async with watched(*platforms, **tables) as stage:
        before, began = stage.cpu, time.perf_counter()
        hold = await longest_hold(stage, act, pile, runs=1)
        seconds, cpu = time.perf_counter() - began, (stage.cpu - before) * 1000 / pile
        show(f"{pile:,} {name}, in {seconds:.1f} s: CPU each", cpu, "ms")
        show("  longest hold", hold, "ms", TARGET)


async def _messages(stage, count):
    await stage.stored("SELECT count(*) >= ? FROM inbox WHERE kind = 'message'", count)


async def _monologue(stage, pile):
    stage.model.will(says(accepted := asyncio.Event(), ANSWER))
    for number in range(pile):
        await stage.platform.say(stage.platform.dm(1), f"Thought {number}")
    await _messages(stage, pile + 1)
    accepted.set()
    await stage.stored(DONE)


async def _chorus(stage, pile):
    for person in range(1, pile + 1):
        await stage.platform.say(stage.platform.group(), QUESTION, person=person, mention=True)
    await until(lambda: len(stage.platform.posts[stage.platform.group()]) >= pile, 600)
    await stage.stored(DONE)


async def _outage(stage, pile):
    async def down(chat):
        return Fault.OUTAGE

    fake, working = stage.platform, stage.platform.before_write
    fake.before_write = down
    for _ in range(pile):
        await fake.say(fake.dm(1), "!status")
    await stage.stored("SELECT count(*) >= ? FROM outbox WHERE state = 'pending'", pile)
    fake.before_write = working
    await stage.stored(DONE)


async def _reminders(stage, pile):
    due = int(time.time()) + 1
    sender = '{"id": "' + stage.platform.user_id(1) + '", "roles": []}'
    rows = [
        f"('r{n}', 'p{n}', '{stage.platform.dm(n + 1).key}', 'discord', 1, '{sender}', 'Stand up', {due})"
        for n in range(pile)
    ]
    columns = "id, person, chat, platform, private, sender, text, due_at"
    stage.rows(f"INSERT INTO reminders ({columns}) VALUES {', '.join(rows)}")
    stage.model.will(calls("remind", {"text": "Much later", "in_minutes": 600}))  # which makes the bot look
    await stage.ask(pile + 1)
    await stage.stored("SELECT count(*) = 1 FROM reminders")
    await stage.stored(DONE)


async def piles():
    """Many messages, askers, sends or reminders at once in one place."""
    for name, act in {
        "messages behind a running turn": _monologue,
        "people ask in one group": _chorus,
        "commands in a chat whose sends fail": _outage,
        "reminders are due": _reminders,
    }.items():
        for pile in PILES:
            await _each(name, pile, act)


async def rush():
    """A burst of messages in a room on three platforms."""

    async def act(stage, pile):
        source, *others = stage.platforms
        copies = [stage.last_word_in(fake.group(), f"Remark {pile - 1}") for fake in others]
        for number in range(pile):
            await source.say(source.group(), f"Remark {number}", person=number % 20 + 1)
        await asyncio.wait_for(asyncio.gather(*copies), 180)

    chats = [platform().group().key for platform in PLATFORMS]
    for pile in PILES:
        await _each("relayed messages", pile, act, *PLATFORMS, rooms={"lobby": {"chats": chats}})


async def surge():
    """With pacing: 5,000 chats write at once, and their turns resume after kill -9."""
    for platform in PLATFORMS:
        async with staged(platform, limited=True) as stage:
            fake, stage.model.respond = stage.platform, lambda _: says(asyncio.Event())
            await stage.launch("holds", arriving := stage.folder / "arriving")
            for person in range(1, CROWD + 1):
                await fake.say(fake.dm(person), QUESTION)
            await stage.stored("SELECT count(*) = ? FROM turns", CROWD)
            show(f"{fake.name}: longest hold as they arrive", longest_in(arriving), "ms", TARGET)
            stage.workers[0].kill()
            await stage.stop()
            stage.model.respond, began = lambda _: says(ANSWER), time.perf_counter()
            await stage.launch("holds", resuming := stage.folder / "resuming")
            await stage.stored("SELECT count(*) = ? FROM turns WHERE ending = 'answered'", CROWD)
            show(f"{fake.name}: from the start until all replies are stored", time.perf_counter() - began, "s")
            show(f"{fake.name}: longest hold meanwhile", longest_in(resuming), "ms", TARGET)


async def waiting():
    """The share of a core that turns use while they wait."""
    for pile in PILES:
        async with staged(limited=True) as stage:
            await stage.launch()
            stage.model.respond = lambda _: says(asyncio.Event())
            for person in range(1, pile + 1):
                await stage.platform.say(stage.platform.dm(person), QUESTION)
            await stage.stored("SELECT count(*) = ? FROM turns", pile)
            show(f"{pile:,} wait for the model, with pacing", await stage.share_of_core(10), "%")
    for pile in PILES:
        async with staged() as stage:
            await stage.launch(mcp={"sample": Sample(stage.folder, "stdio").table(approve="always")})
            stage.model.will(calls("sample__load_tools"))
            await stage.ask(pile + 1)
            stage.model.respond = lambda _: calls("sample__repeat", {"text": "a", "times": 1})
            for sends in (1, 2):
                for person in range(1, pile + 1):
                    await stage.platform.say(stage.platform.dm(person), QUESTION)
                await stage.stored("SELECT count(*) > ? FROM outbox WHERE state = 'sent'", pile * sends)
            await asyncio.sleep(1)
            show(f"{pile:,} wait for an approval, each with a message behind it", await stage.share_of_core(5), "%")


ALL = (piles, rush, surge, waiting)
