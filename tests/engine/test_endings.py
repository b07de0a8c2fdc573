"""However the model and the tools behave, the turn ends with something honest to read."""

import asyncio

import pytest

from bridge.engine.agent.progress import ALREADY_RUN
from bridge.engine.hooks.context import ToolError
from chatbridge_testkit.model import Reply, calls, says
from tests.engine.helpers import is_notice, remembered, tool
from tests.fakes.fixtures import only
from turnreply import LOOP_GUARD_NOTE

discord = only("discord")


@pytest.fixture
def saves(bot):
    saving, runs = tool("save")
    bot.tools.append(saving)
    return runs


def results(model):
    return [text for role, text in model.heard() if role == "tool"]


@pytest.mark.parametrize("blank", ["", " \n\u200b", "<think>plan", "<p></p>", "NO_REPLY"])
@discord
async def test_an_empty_reply_is_asked_for_once_more(bot, ada, model, blank):
    await bot.start()
    model.will(blank, "Here")
    assert await ada.ask("go") == ["Here"]
    assert remembered(bot) == [("user", "go"), ("assistant", "<p>Here</p>")]


async def test_a_tool_and_then_silence_says_what_was_done(bot, ada, model, saves):
    await bot.start()
    model.will(calls("save", None, "Saved"), "NO_REPLY", "")
    aside, notice, done = await ada.ask("go")
    assert (aside, saves, len(model.requests)) == ("Saved", [{}], 3)
    assert is_notice(notice, "empty")
    assert "save" in done


@discord
async def test_an_answer_that_repeats_the_text_beside_a_call_is_shown_once(bot, ada, model, saves):
    await bot.start()
    model.will(calls("save", None, "Saved"), "Saved")
    assert await ada.ask("go") == ["Saved"]


async def test_reasoning_is_not_shown(bot, ada, model, platform, saves):
    await bot.start()
    split = ("<thi", "nk>plan</think>")
    model.will(calls("save", None, *split, "Wait", reasoning="plan"), says(*split, "Hello", reasoning="plan"))
    assert await ada.ask("go") == ["Wait", "Hello"]
    assert model.requests[1]["messages"][2]["reasoning_content"] == "plan"
    assert "plan" not in repr([platform.shown, bot.transcript()])
    assert remembered(bot)[1::2] == [("assistant", "Wait"), ("assistant", "<p>Hello</p>")]


@discord
async def test_a_reply_cut_by_the_token_limit_says_so_and_its_call_is_not_run(bot, ada, model, saves):
    await bot.start()
    model.will(calls("save", '{"a": "unfini', "It begins", finish="length"))
    text, note = await ada.ask("go")
    assert (text, saves) == ("It begins", [])
    assert is_notice(note, "cut")


@discord
@pytest.mark.parametrize(("last", "ending"), [("Enough", "answered"), (calls("save", {"n": 3}), "out_of_rounds")])
async def test_the_round_budget_ends_with_a_request_for_text(bot, ada, model, saves, last, ending):
    await bot.start(limits={"tool_rounds": 2})
    model.will(calls("save", {"n": 1}), calls("save", {"n": 2}), last)
    seen = await ada.ask("go")
    assert [body.get("tool_choice") for body in model.requests] == [None, None, "none"]
    assert (len(saves), bot.endings()) == (2, [ending])
    assert seen == ["Enough"] if ending == "answered" else is_notice(seen[0], ending)
    assert await ada.ask("next") == ["Re: next"]


@discord
@pytest.mark.parametrize("after", [[calls("save", {"a": 1, "b": 2})], [LOOP_GUARD_NOTE, ""]])
async def test_the_loop_guard_warns_and_then_ends_the_turn(bot, ada, model, saves, after):
    await bot.start()
    model.will(*[calls("save", {"a": 1, "b": 2})] * 2, calls("save", '{"b":2,"a":1}'), *after)
    seen = await ada.ask("go")
    assert results(model) == ["done", ALREADY_RUN, LOOP_GUARD_NOTE]
    assert (len(saves), bot.endings()) == (1, ["loop_guard"])
    assert is_notice(seen[0], "loop_guard")


@discord
@pytest.mark.parametrize(("changes", "ending"), [([1, 2, 3, 4], "answered"), ([1, 1, 1, 1], "loop_guard")])
async def test_looking_again_after_each_new_change_is_no_loop(bot, ada, model, saves, changes, ending):
    bot.tools.append(tool("look", read_only=True)[0])
    await bot.start()
    model.will(*(call for n in changes for call in (calls("save", {"n": n}), calls("look"))), "Done")
    await ada.ask("go")
    assert bot.endings() == [ending]
    assert (LOOP_GUARD_NOTE in results(model)) == (ending == "loop_guard")


@discord
async def test_identical_calls_in_one_round_are_capped_without_ending_the_turn(bot, ada, model, saves):
    await bot.start()
    model.will(Reply(calls=[("save", {})] * 5), "Done")
    assert (await ada.ask("go"), len(saves)) == (["Done"], 1)


@discord
@pytest.mark.parametrize("arguments", ['{"a": ', "[1]", "null", "[" * 5000])
async def test_bad_arguments_go_back_to_the_model(bot, ada, model, saves, arguments):
    await bot.start()
    model.will(calls("save", arguments), "Sorry")
    assert (await ada.ask("go"), saves) == (["Sorry"], [])
    assert results(model) == ["Error: the arguments must be one JSON object."]


@discord
async def test_an_invented_tool_name_is_one_that_providers_accept_in_a_history(bot, ada, model):
    await bot.start()
    model.will(calls("multi_tool_use.parallel now"), "Sorry")
    assert await ada.ask("go") == ["Sorry"]
    assert model.requests[1]["messages"][2]["tool_calls"][0]["function"]["name"] == "multi_tool_use_parallel_now"
    assert "no tool named" in results(model)[0]


@discord
@pytest.mark.parametrize(
    ("fault", "read_only", "result"),
    [
        (ToolError("no such note"), False, "Error: no such note"),
        (KeyError("private detail"), False, "Error: the tool failed."),
        (None, True, "Error: the tool did not finish"),
        (None, False, "Outcome unknown"),
        (asyncio.CancelledError(), True, "Error: the tool did not finish"),
        (asyncio.CancelledError(), False, "Outcome unknown"),
    ],
)
async def test_a_tool_that_fails_or_hangs_has_a_result(bot, ada, model, fault, read_only, result):
    async def misbehave():
        if fault:
            raise fault
        await asyncio.Event().wait()

    bot.tools.append(tool("odd", misbehave, read_only=read_only, seconds=0.02)[0])
    await bot.start()
    model.will(calls("odd"), "Sorry")
    answer, *warning = await ada.ask("go")
    assert results(model)[0].startswith(result)
    assert (answer, bool(warning)) == ("Sorry", result == "Outcome unknown")


@discord
async def test_a_huge_result_is_cut(bot, ada, model):
    bot.tools.append(tool("dump", "\ud83d" + "x" * 10**6)[0])
    await bot.start()
    model.will(calls("dump"), "Done")
    assert await ada.ask("go") == ["Done"]
    assert results(model)[0].endswith("[Cut here: 984001 more characters.]")


@discord
async def test_a_fault_in_storing_the_ending_gives_one_notice_and_no_second_model_call(bot, ada, model, saves):
    await bot.start()
    bot.rows(
        "CREATE TRIGGER no BEFORE INSERT ON transcript WHEN new.text LIKE '%Lost%' BEGIN SELECT RAISE(ABORT, 'no'); END"
    )
    model.will(calls("save"), "Lost")
    notice, done = await ada.ask("go")
    assert is_notice(notice, "failed_internal")
    assert "save" in done
    assert len(model.requests) == 2
    assert remembered(bot) == bot.transcript()
    assert bot.rows("SELECT turn_index FROM snapshots") == [(1,)]
