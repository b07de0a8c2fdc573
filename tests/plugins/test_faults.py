"""A plug-in that fails while the bot runs costs that call and no more."""

import asyncio

import pytest

from bridge import api
from bridge.engine.commands import control
from chatbridge_testkit.model import calls
from chatbridge_testkit.waiting import until

BAD_SQL = api.Statement("DELETE FROM no_such_table")
WIPE = api.Statement("DELETE FROM transcript")


def fail(*_):
    raise RuntimeError("out of order")


async def fail_later(*_):
    fail()


def fail_half_way(*_):
    yield WIPE
    fail()


async def hang(*_):
    await asyncio.Event().wait()


async def return_nothing(*_):
    return None


async def write_bad_sql(call):
    call.changes += [WIPE, BAD_SQL]
    return "Done."


async def start_with(bot, packages, hook, value):
    """Ahead of the built-in features' hooks, so that theirs have to survive it."""
    packages.install_setup("faulty", lambda registry: getattr(registry, hook).insert(0, value))
    await bot.start(faulty={})


async def assert_unharmed(bot, model):
    model.will(calls("remember", {"fact": "Keeps bees"}), "Noted.")
    assert await bot.ask("I keep bees", "2") == "Noted."
    assert await bot.ask("hello", "2") == "Re: hello"
    assert "Keeps bees" in model.briefing()
    assert ("user", "I keep bees") in model.heard()
    assert bot.rows("SELECT turns, tokens FROM usage WHERE person = 'terminal:2'") == [(2, 330)]
    assert set(bot.endings()) == {"answered"}


@pytest.mark.parametrize(
    "hook", ["tool_sources", "tool_finders", "prompt_sections", "quotas", "before_turn", "in_commit", "after_commit"]
)
async def test_a_hook_that_raises(bot, packages, model, caplog, hook):
    await start_with(bot, packages, hook, fail_later if hook in ("tool_finders", "before_turn") else fail)
    await assert_unharmed(bot, model)
    assert f"The hook {__name__}.fail" in caplog.text


@pytest.mark.parametrize("hook", ["prompt_sections", "quotas", "in_commit"])
async def test_a_hook_with_bad_sql(bot, either_database, packages, model, caplog, hook):
    await start_with(
        bot, packages, hook, lambda *_: [WIPE, BAD_SQL] if hook == "in_commit" else api.Query([BAD_SQL], str)
    )
    await assert_unharmed(bot, model)
    assert len(bot.transcript()) == 4
    assert "no_such_table" in caplog.text


async def test_none_of_a_failed_hooks_statements_is_committed(bot, packages, model):
    await start_with(bot, packages, "in_commit", fail_half_way)
    await assert_unharmed(bot, model)
    assert len(bot.transcript()) == 4


async def test_a_failing_quota_does_not_lift_the_budget(bot, packages, model):
    bot.configure(limits={"tokens_per_day": 100})
    await start_with(bot, packages, "quotas", lambda *_: api.Query([BAD_SQL], str))
    assert await bot.ask("one") == "Re: one"
    assert "100" in await bot.ask("two")
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("run", "result"), [(fail_later, "Error"), (hang, "Outcome unknown"), (return_nothing, "Error")]
)
async def test_a_tool_that_fails(bot, packages, model, run, result):
    await start_with(bot, packages, "tools", api.Tool("pump", "Pumps", api.schema(), run, seconds=0.05))
    model.will(calls("pump"), "The pump is down.")
    assert (await bot.ask("Pump it")).startswith("The pump is down.")
    assert model.heard()[-1][0] == "tool" and model.heard()[-1][1].startswith(result)
    await assert_unharmed(bot, model)


@pytest.mark.parametrize("run", [fail_later, hang, write_bad_sql])
async def test_a_command_that_fails(bot, either_database, packages, model, monkeypatch, run):
    monkeypatch.setattr(control, "COMMAND_SECONDS", 0.05)
    await start_with(bot, packages, "commands", api.Command("pump", run, "Pumps"))
    await bot.ask("hello", "1")
    assert await bot.ask("/pump") == bot.app.settings.wording.say("command_failed", None)
    assert len(bot.transcript()) == 2
    assert await bot.ask("again") == "Re: again"


async def test_a_job_that_fails_runs_again(bot, packages, model):
    runs = []

    async def job(_):
        runs.append(None)
        fail()

    await start_with(bot, packages, "jobs", job)
    await assert_unharmed(bot, model)
    await until(lambda: len(runs) > 1)
