"""Several turns in one conversation, the commands that act on them, and their races."""

import asyncio

import pytest

from bridge.engine.agent.run import UNKNOWN
from bridge.engine.delivery.preview import Preview
from chatbridge_testkit.model import calls, fails, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import Person, remembered, tool
from tests.fakes.fixtures import only

pytestmark = only("discord")
NEW = "This is a new conversation now."


@pytest.fixture
def pair(bot, platform):
    """Two people in a group. The first is an admin."""
    bot.configure(discord={"admins": [platform.user_id(1)], "preview": False})
    return [Person(bot, platform, number, platform.group()) for number in (1, 2)]


async def test_all_that_waits_becomes_one_next_turn_in_order(bot, ada, model, unhurried):
    await bot.start()
    gate = await ada.begin(model, "slow", then=["At last"])
    for text in "abcd":
        await ada.say(text)
    gate.set()
    await bot.settled(5)
    assert ada.seen == ["At last", "Re: d"]
    assert model.heard() == [("user", "slow"), ("assistant", "<p>At last</p>"), ("user", "a\n\nb\n\nc\n\nd")]


async def test_interrupt_drops_the_request_and_answers_both_messages(bot, ada, model, unhurried):
    await bot.start(assistant={"busy": "interrupt"})
    await ada.begin(model, "one")
    assert await ada.ask("two") == ["Re: two"]
    assert model.heard() == [("user", "one\n\ntwo")]
    assert bot.endings() == ["stopped", "answered"]
    await until(lambda: not model.in_flight)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("busy", ["parallel", "queue"])
async def test_turns_side_by_side_join_whole_in_the_order_in_which_they_finish(bot, pair, model, order, busy):
    bot.tools.append(tool("save")[0])
    await bot.start(assistant={"busy": busy})
    gates = [asyncio.Event(), asyncio.Event()]
    for number, person in enumerate(pair if busy == "queue" else [pair[0]] * 2):
        model.will(calls("save"), says(gates[number], f"A{number}"))
        await person.say(f"Q{number}")
        await until(lambda: not model.script)
    for number in order:
        gates[number].set()
        await until(lambda number=number: f"A{number}" in pair[0].seen)
    await pair[0].ask("next")
    heard = model.heard()[:-1]
    assert [role for role, _ in heard] == ["user", "assistant", "tool", "assistant"] * 2
    assert [text[-2:] for _, text in heard[::4]] == [f"Q{number}" for number in order]
    assert [text for _, text in heard[3::4]] == [f"<p>A{number}</p>" for number in order]


async def test_stop_cancels_the_request_and_keeps_what_was_previewed(bot, ada, model):
    await bot.start()
    await ada.begin(model, "go", "First part\n\nSecond part ")
    await until(lambda: ada.seen)
    await ada.ask("/stop")
    await until(lambda: not model.in_flight)
    assert ada.seen[0].startswith("First part")
    assert ada.seen[1:] == ["Stopped."]
    assert "Second part" in bot.transcript()[1][1]
    assert remembered(bot) == bot.transcript()
    assert await ada.ask("/stop") == ["There is nothing to stop."]


async def test_stop_during_a_write_leaves_its_outcome_unknown_to_the_model(bot, ada, model):
    slow, runs = tool("slow", asyncio.Event().wait)
    bot.tools.append(slow)
    await bot.start(discord={"preview": False})
    model.will(calls("slow"))
    await ada.say("go")
    await until(lambda: runs)
    assert await ada.ask("/stop") == ["Stopped."]
    await ada.ask("next")
    assert ("tool", UNKNOWN) in model.heard()


async def test_stop_is_for_my_own_turn_and_the_rest_is_for_admins(bot, pair, model):
    admin, member = pair
    await bot.start()
    gate = await admin.begin(model, "mine", then=["Untouched"])
    await member.begin(model, "theirs")
    for command in ("/stop all", "/new", "/stop"):
        await member.say(command)
    await until(lambda: len(admin.seen) == 3)
    gate.set()
    await bot.settled(5)
    assert admin.seen == [*["Only an admin can do that here."] * 2, "Stopped.", "Untouched"]


@pytest.mark.parametrize(("command", "reply"), [("/stop all", "Stopped."), ("/new", NEW)])
async def test_a_cleared_turn_writes_only_the_transcript(bot, pair, model, command, reply):
    admin, member = pair
    await bot.start(discord={"preview": True})
    await admin.ask("earlier")
    await member.begin(model, "doomed", "Half an answer ")
    await until(lambda: len(admin.seen) == 2)
    await admin.ask(command)
    assert admin.seen[1:] == [reply]
    kept = "SELECT role FROM transcript JOIN turns ON turns.id = turn_id WHERE stale AND text LIKE '%Half an answer%'"
    assert bot.rows(kept) == [("assistant",)]
    await admin.ask("next")
    assert "doomed" not in repr(model.heard())
    assert ("earlier" in repr(model.heard())) == (command != "/new")


@pytest.mark.parametrize(("command", "reply"), [("/stop", "There is nothing to stop."), ("/new", NEW)])
async def test_a_command_that_arrives_while_the_ending_is_written_comes_second(
    bot, ada, model, monkeypatch, command, reply
):
    finishing, go_on, close = asyncio.Event(), asyncio.Event(), Preview.close

    async def close_slowly(preview):
        finishing.set()
        await go_on.wait()
        await close(preview)

    monkeypatch.setattr(Preview, "close", close_slowly)
    await bot.start()
    await ada.say("one")
    await finishing.wait()
    await ada.say(command)
    await asyncio.sleep(0.05)
    go_on.set()
    await ada.ask("two")
    assert ada.seen == ["Re: one", reply, "Re: two"]
    assert len(model.heard()) == (1 if command == "/new" else 3)


@pytest.mark.parametrize("command", ["/stop", "/new"])
async def test_either_side_of_a_race_with_the_ending_is_consistent(bot, ada, platform, model, command):
    await bot.start(discord={"preview": False})
    for number in range(12):
        before, gate = len(ada.seen), await ada.begin(model, "go", then=["Answer"])
        await platform.say(ada.chat, command)
        await asyncio.sleep(number / 2000)
        gate.set()
        await bot.settled(2 * number + 2)
        won = bot.endings()[-1] == "answered"
        confirmation = NEW if command == "/new" else "There is nothing to stop." if won else "Stopped."
        assert ada.seen[before:] == ["Answer"] * won + [confirmation]
        assert (remembered(bot) == []) == (command == "/new")


async def test_retry_answers_the_last_message_in_place_of_its_first_answer(bot, ada, model):
    await bot.start()
    assert await ada.ask("/retry") == ["There is no message to answer again."]
    await ada.ask("one")
    model.will(fails(401), "Second try", "Third try")
    await ada.ask("two")
    assert [await ada.ask("/retry") for _ in range(2)] == [["Second try"], ["Third try"]]
    assert model.heard() == [("user", "one"), ("assistant", "<p>Re: one</p>"), ("user", "two")]
    await ada.ask("/new")
    assert await ada.ask("/retry") == ["There is no message to answer again."]


async def test_retry_keeps_the_record_of_tools_that_ran(bot, ada, model):
    bot.tools.append(tool("save")[0])
    await bot.start()
    model.will(calls("save"), fails(401))
    await ada.ask("go")
    assert await ada.ask("/retry") == ["Re: go"]
    assert ("tool", "done") in model.heard()


@pytest.mark.parametrize("stop", ["/stop", "/stop all"])
async def test_retry_waits_for_a_stop_and_then_asks_the_stopped_message(bot, ada, model, stop):
    await bot.start()
    await ada.ask("one")
    await ada.begin(model, "two")
    await ada.say("/retry")
    await ada.ask(stop)
    assert ada.seen[1].startswith("I am still working")
    assert await ada.ask("/retry") == ["Re: two"]
    assert [text for role, text in model.heard() if role == "user"] == ["one", "two"]
