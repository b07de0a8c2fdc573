"""What a provider would charge. The bot runs in this process, since the clock has to skip ahead."""

import contextlib
import logging
import tempfile
from pathlib import Path

import pytest

from bench.figures import show
from chatbridge_testkit.model import FakeModel
from tests.bot import Bot
from tests.engine.billing import Clock, help_channel, long_chat
from tests.fakes.telegram import FakeTelegram

CHATS = ((120, 6, 140), (24, 6, 140), (60, 1, 140), (60, 3, 140), (120, 20, 140), (120, 6, 25), (60, 6, 400))


@contextlib.asynccontextmanager
async def _running(context):
    logging.disable(logging.WARNING)  # each start offers a claim code
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, pytest.MonkeyPatch.context() as patch:
        async with FakeModel() as model, FakeTelegram() as platform:
            bot, clock = Bot(Path(folder), model, platform), Clock(patch)
            await bot.start(assistant={"context": context}, limits={"tokens_per_day": 0})
            try:
                yield bot, platform, model, clock
            finally:
                await bot.stop()


async def bill():
    """The cost in input tokens, with a lean context and with a full one."""
    for context in ("lean", "full"):
        for turns, sitting, words in CHATS:
            async with _running(context) as stage:
                cost = await long_chat(*stage, turns, sitting, words)
            show(f"{context}: a turn of {turns}, {sitting} at a time, with replies of {words} words", cost, "tokens")
        async with _running(context) as (*stage, _):
            costs = await help_channel(*stage, 60)
        show(f"{context}: a help channel's first asker", costs[0], "tokens")
        most = 2 if context == "lean" else None
        show(f"{context}: the 60th, to the first", costs[-1] / costs[0], "times", most)
        show(f"{context}: the mean of the last 30", sum(costs[30:]) / 30 / costs[0], "times", most)
        show(f"{context}: the dearest, with any summary", max(costs) / costs[0], "times")


ALL = (bill,)
