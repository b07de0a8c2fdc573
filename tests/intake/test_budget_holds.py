"""A budget is counted as it is spent. Each call of the fake model takes 110 tokens."""

import asyncio

from chatbridge_testkit.model import calls, says
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.intake.helpers import accept, event, exchange


@only("telegram")
async def test_a_tool_loop_ends_at_the_limit(bot, platform, model):
    await bot.start(limits={"tokens_per_day": 300})
    model.respond = lambda _: calls("clock", {"n": len(model.requests)})
    assert "300 tokens" in await exchange(bot, platform, platform.dm(), "a")
    assert (len(model.requests), bot.rows("SELECT tokens, turns FROM usage")) == (3, [(330, 1)])


@only("telegram")
async def test_a_sub_agent_ends_at_the_limit(bot, platform, model):
    await bot.start(limits={"tokens_per_day": 200})
    model.will(calls("delegate", {"task": "look"}))
    model.respond = lambda _: calls("clock", {"n": len(model.requests)})
    assert "200 tokens" in await exchange(bot, platform, platform.dm(), "a")
    assert len(model.requests) == 2


@only("telegram")
async def test_parallel_turns_do_not_each_see_room(bot, platform, model):
    go = asyncio.Event()
    await bot.start(limits={"tokens_per_day": 200})
    model.respond = lambda _: says(go, "done")
    for number in range(20):
        assert await accept(bot, event(platform, chat=platform.group(number), mentioned=True)) is None
    await until(lambda: model.in_flight and bot.rows("SELECT count(*) FROM turns") == [(20,)])
    go.set()
    await until(lambda: bot.endings() == ["answered"] * 20)
    assert (len(model.requests), bot.rows("SELECT tokens FROM usage")) == (2, [(220,)])


@only("telegram")
async def test_a_request_that_a_crash_cut_off_is_charged_and_none_twice(bot, platform, model):
    await bot.spawn()
    model.will(calls("clock"), says(asyncio.Event()), "done")
    await platform.say(platform.dm(), "word " * 800)
    await until(lambda: len(model.requests) == 2)
    await bot.stop()
    assert bot.rows("SELECT tokens FROM usage") == [(110,)]
    await bot.start()
    await bot.settled(1)
    ((tokens, turns),) = bot.rows("SELECT tokens, turns FROM usage")
    assert (tokens > 220 + 900, turns) == (True, 1)
