"""A conversation is never broken for good."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config.schema import Model
from bridge.engine.agent.compaction import INSTRUCTIONS
from bridge.engine.history.portable import SUMMARY_HEADING, from_portable
from bridge.llm.formats.chat import ChatFormat
from bridge.llm.messages import repaired, result
from bridge.llm.request import ModelRequest
from chatbridge_testkit.model import _malformed, calls, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import is_notice, remembered, tool
from tests.fakes.fixtures import only

discord = only("discord")
ids, texts = st.sampled_from("abc"), st.sampled_from([None, "", " ", "text"])
call = ids.map(lambda name: {"id": name, "type": "function", "function": {"name": "tool", "arguments": "{}"}})
message = st.builds(result, ids, st.just("result")) | st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": texts}, optional={"tool_calls": st.lists(call)}
).map(from_portable)


@given(st.lists(message, max_size=12))
def test_any_history_is_made_valid_without_losing_what_was_said(messages):
    assert _malformed(ChatFormat(Model()).body(ModelRequest("system", messages), {}, {})["messages"]) is None
    mended = list(repaired(messages))
    assert list(repaired(mended)) == mended
    assert [m for m in mended if m.text == "text"] == [m for m in messages if m.text == "text"]


def is_summary(body):
    return body["messages"][0]["content"] == INSTRUCTIONS


def summarising(model, summary="GIST"):
    """Each turn calls a tool and answers."""

    def respond(body):
        if is_summary(body):
            return says(summary) if isinstance(summary, str) else summary
        return says("Noted") if body["messages"][-1]["role"] == "tool" else calls("save")

    model.respond = respond


@pytest.fixture
def bot(bot):
    bot.tools.append(tool("save")[0])
    return bot


async def fill(person, turns):
    for number in range(turns):
        assert (await person.ask(f"fact{number} " + "x" * 900))[-1] == "Noted"


@discord
@pytest.mark.parametrize("known_window", [True, False])
async def test_old_exchanges_are_summarised_near_the_limit_or_on_overflow(bot, ada, model, known_window):
    summarising(model)
    model.context_characters = 6000
    await bot.start(model={"context_tokens": 2000 if known_window else None})
    await fill(ada, 12)
    summaries = [body for body in model.requests if is_summary(body)]
    assert "fact0" in summaries[0]["messages"][1]["content"]
    assert "GIST" in summaries[1]["messages"][1]["content"]
    assert not any("tools" in body for body in summaries)
    assert model.heard()[0][1].startswith(SUMMARY_HEADING + "GIST")
    assert len(bot.transcript()) == 24
    assert "GIST" not in repr(bot.transcript())
    assert bool(bot.rows("SELECT 1 FROM turns WHERE steps LIKE '%overflow%'")) != known_window


@discord
async def test_a_short_last_piece_does_not_cut_the_summary(bot, ada, model):
    summarising(model, "g" * 1500 + " THE END")
    await bot.start()
    await fill(ada, 5)
    await bot.restart(model={"context_tokens": 1600})
    await ada.ask("next")
    assert sum(map(is_summary, model.requests)) == 2
    assert remembered(bot)[0][1].endswith("THE END")


@discord
async def test_compaction_stops_when_it_makes_no_progress(bot, ada, model, caplog):
    summarising(model)
    await bot.start(assistant={"prompt": "p" * 3000})
    await fill(ada, 3)
    model.context_characters, before = 2500, len(model.requests)
    (notice,) = await ada.ask("next")
    assert is_notice(notice, "failed_overflow")
    assert len(model.requests) - before < 15
    assert "Shorten the prompt" in caplog.text


@discord
async def test_a_message_that_can_never_fit_does_not_fail_the_next(bot, ada, model):
    model.context_characters = 1500
    await bot.start()
    assert is_notice((await ada.ask("x" * 1900))[0], "failed_overflow")
    assert await ada.ask("next") == ["Re: next"]


@discord
async def test_results_are_shortened_until_the_round_fits(bot, ada, model):
    bot.tools.append(tool("dump", "x" * 15_000)[0])
    model.context_characters = 5000
    await bot.start()
    model.will(calls("dump"), "Read")
    assert await ada.ask("go") == ["Read"]


@discord
async def test_new_during_compaction_leaves_no_summary(bot, ada, model):
    summarising(model, says(asyncio.Event()))
    await bot.start()
    await fill(ada, 3)
    model.context_characters = 3000
    await ada.say("x" * 900)
    await until(lambda: is_summary(model.requests[-1]))
    await ada.ask("/new")
    assert remembered(bot) == []


@discord
@pytest.mark.parametrize(("column", "damage"), [("messages", b"\xff{"), ("messages", "[1]"), ("saved_at", "soon")])
@pytest.mark.usefixtures("unhurried")
async def test_a_damaged_snapshot_is_set_aside_and_rebuilt_back_to_the_last_new(bot, ada, model, column, damage):
    await bot.start()
    await ada.ask("forgotten")
    await ada.ask("/new")
    gate = await ada.begin(model, "one", then=["First"])
    await ada.say("two")
    await ada.say("three")
    gate.set()
    await bot.settled(5)
    await bot.stop()
    before = remembered(bot)
    bot.rows(f"UPDATE snapshots SET {column} = ?", damage)
    await bot.start()
    assert await ada.ask("/retry") == ["Re: three"]
    assert model.heard() == before[:-1]
    assert bot.rows("SELECT count(*) FROM damaged_snapshots") == [(3,)]  # /new, and a row for each turn since


@discord
async def test_a_rebuild_that_cannot_reach_the_start_says_so_once(bot, ada, model, monkeypatch):
    monkeypatch.setattr("bridge.storage.transcript.RECENT_ROWS", 4)
    await bot.start()
    for text in ("one", "two", "three"):
        await ada.ask(text)
    bot.rows("UPDATE snapshots SET messages = '{'")
    assert await ada.ask("four") == [bot.app.settings.wording.say("history_lost", None), "Re: four"]
    assert ("Re: one" in str(model.heard()), "Re: two" in str(model.heard())) == (False, True)
    assert await ada.ask("five") == ["Re: five"]
