"""Several platforms, several workers, and downtime."""

import asyncio
import itertools
import statistics

from bench.figures import median_ms, milliseconds, show
from bench.stage import LAST_WORD, PLATFORMS, staged
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.postgres import running_server


async def relay():
    """A room on three platforms: from a message on one side until both others show it."""
    async with staged(*PLATFORMS) as stage:
        await stage.launch(rooms={"lobby": {"chats": [fake.group().key for fake in stage.platforms]}})

        async def pass_on(source):
            copies = [stage.last_word_in(fake.group()) for fake in stage.platforms if fake is not source]
            await source.say(source.group(), f"Lunch at noon? {LAST_WORD}")
            await asyncio.wait_for(asyncio.gather(*copies), 60)

        for source in stage.platforms:
            show(f"from {source.name}", await median_ms(lambda source=source: pass_on(source), 200), "ms", 20)


async def gap():
    """Catching up on a group's messages from a downtime, until the question at their end is answered."""
    for platform, missed in itertools.product(PLATFORMS, (10, 2000)):
        async with staged(platform) as stage:
            fake, group = stage.platform, stage.platform.group()
            await stage.launch()
            await stage.ask(chat=group, mention=True)
            await stage.stop()
            for number in range(missed):
                await fake.say(group, f"Remark {number}", person=number % 20 + 1)
            answered = asyncio.create_task(stage.ask(chat=group, mention=True))
            await stage.launch()
            show(f"{platform.name}: {missed:,} messages, after the start", await milliseconds(answered) / 1000, "s")


async def workers():
    """50 chats at once. PostgreSQL, the loopback servers and the workers all share this machine's cores."""
    with running_server() as server:
        for platform, count in itertools.product((FakeDiscord, FakeSlack), (0, 1, 2)):
            async with staged(platform) as stage:
                for _ in range(count or 1):
                    await stage.launch(storage={"url": server.new_database()} if count and not stage.workers else {})
                await asyncio.sleep(1)  # for each worker to count the others
                name = f"{platform.name}, {f'{count} on PostgreSQL' if count else 'SQLite'}"
                before = stage.cpu
                rounds = [await milliseconds(stage.converse(range(n, n + 50), 4)) for n in range(100, 350, 50)]
                show(f"{name}: speed", 200 * 1000 / statistics.median(rounds), "turns/s")
                show(f"{name}: the workers' CPU a turn", (stage.cpu - before) * 1000 / (200 * len(rounds)), "ms")
                show(f"{name}: one chat alone", await median_ms(stage.ask, 50), "ms")


ALL = (relay, gap, workers)
