"""A call with side effects acts once in a turn, however often the model makes it."""

import pytest

from bridge.engine.agent.progress import ALREADY_RUN, ALREADY_RUN_THEN_OTHERS
from bridge.engine.hooks.context import ToolError
from chatbridge_testkit.model import Reply, calls
from chatbridge_testkit.waiting import until
from tests.engine.helpers import tool
from tests.fakes.fixtures import only

pytestmark = only("discord")
TEA = ("remind", {"text": "tea", "in_minutes": "5"})


def results(model):
    return [text for role, text in model.heard() if role == "tool"]


def rounds(*grouped):
    return [Reply(calls=list(group)) for group in grouped]


@pytest.mark.parametrize("script", [rounds([TEA], [TEA]), rounds([TEA, TEA])])
async def test_the_same_reminder_is_set_once_in_a_turn_and_again_in_the_next(bot, ada, model, script):
    await bot.start()
    model.will(*script, "Set.")
    await ada.ask("remind me")
    assert (len(bot.rows("SELECT 1 FROM reminders")), results(model).count(ALREADY_RUN)) == (1, 1)
    model.will(calls(*TEA), "Set.")
    await ada.ask("once more")
    assert len(bot.rows("SELECT 1 FROM reminders")) == 2


@pytest.mark.parametrize("together", [False, True])
async def test_the_model_is_told_that_on_off_on_has_ended_at_off(bot, ada, model, together):
    switch, runs = tool("switch")
    bot.tools.append(switch)
    await bot.start()
    steps = [("switch", {"to": state}) for state in ("on", "off", "on")]
    model.will(*(rounds(steps) if together else rounds(*zip(steps))), "It is off.")
    await ada.ask("blink")
    assert runs == [{"to": "on"}, {"to": "off"}]
    assert ALREADY_RUN_THEN_OTHERS in results(model)


@pytest.mark.parametrize(("error", "tries"), [(ToolError("no room"), 2), (RuntimeError("half way"), 1)])
async def test_only_a_call_that_the_tool_refused_may_be_tried_again(bot, ada, model, error, tries):
    async def fail():
        raise error

    saving, runs = tool("save", fail)
    bot.tools.append(saving)
    await bot.start()
    model.will(calls("save"), calls("save"), "No luck.")
    await ada.ask("save")
    assert len(runs) == tries


async def test_a_person_can_approve_the_same_call_again(bot, ada, model, platform):
    paying, runs = tool("pay", needs_approval=True)
    bot.tools.append(paying)
    await bot.start()
    model.will(calls("pay"), calls("pay"), "Paid twice.")
    await ada.say("pay twice")
    for paid in range(2):
        await until(lambda paid=paid: len(runs) == paid and sum("pay" in text for text in ada.seen) > paid)
        await ada.say("/allow")
    await bot.settled(0)
    assert len(runs) == 2
