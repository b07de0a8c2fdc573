"""An edit counts, whenever it comes."""

import asyncio
from dataclasses import replace

import pytest

from bridge.engine.turns import runner
from bridge.engine.turns.editing import EDITED
from chatbridge_testkit.model import calls, fails, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import Person, tool
from tests.fakes.fixtures import only
from tests.fakes.slack import BOT_USER
from tests.fakes.telegram import MENTION
from tests.intake.helpers import accept, event, table


@pytest.fixture
def edit(bot, platform, monkeypatch):
    """Returns once the edit has been dealt with."""
    monkeypatch.setattr(runner, "RESTART_PAUSE", 0.01)

    async def edit(chat, message_id, text, mention=False):
        state = "SELECT max(received_at), count(CASE WHEN state = 'control' THEN 1 END) FROM inbox"
        ((before, _),) = bot.rows(state)
        if not mention:
            await platform.edit(chat, message_id, text)
        elif platform.name == "slack":
            await platform.change(chat, message_id, text=f"<@{BOT_USER}> {text}", edited={"ts": platform.timestamp()})
        else:
            name = MENTION if platform.name == "telegram" else f"<@{platform.bot['id']}>"
            await platform.edit(chat, message_id, f"{name} {text}")
        await until(lambda: (now := bot.rows(state)[0])[0] > before and not now[1])

    return edit


@pytest.mark.parametrize("previewed", [False, True])
async def test_during_the_reply_it_begins_again(bot, ada, model, edit, previewed):
    await bot.start()
    model.will(says("Tuesday it is " * previewed, asyncio.Event()))
    asked = await ada.say("Tuesday")
    await until(lambda: model.requests and bot.app and (not previewed or model.in_flight))
    await asyncio.sleep(0.4 * previewed)
    await edit(ada.chat, asked, "Thursday")
    await bot.settled(1)
    assert ada.seen == ["Re: Thursday"]
    await ada.ask("next")
    assert "Tuesday" not in repr([model.heard(), bot.transcript()])


async def test_after_a_tool_the_reply_says_that_it_may_answer_the_old_words(bot, ada, model, edit):
    gate, (book, runs) = asyncio.Event(), tool("book")
    bot.tools.append(book)
    await bot.start(notices={"edited_meanwhile": "Edited meanwhile"})
    model.will(calls("book"), says(gate, "Booked"))
    asked = await ada.say("Tuesday")
    await until(lambda: not model.script)
    await edit(ada.chat, asked, "Wednesday")
    await edit(ada.chat, asked, "Thursday")
    gate.set()
    await bot.settled(1)
    assert (ada.seen, len(runs)) == (["Edited meanwhile", "Booked"], 1)
    await ada.ask("next")
    assert model.heard()[0][1].endswith(f"Thursday\n\n{EDITED}")


async def test_the_model_remembers_the_new_words_and_retry_answers_them(bot, ada, model, edit):
    await bot.start()
    model.will("Noted")
    asked = await ada.say("Tuesday")
    await bot.settled(1)
    await edit(ada.chat, asked, "Thursday")
    await bot.restart()
    assert len(model.requests) == 1
    assert await ada.ask("/retry") == ["Re: Thursday"]
    await edit(ada.chat, asked, "Friday")
    await ada.ask("next")
    assert model.heard()[0][1].endswith(f"Friday\n\n{EDITED}")
    assert [text for role, text in bot.transcript() if role == "user"] == ["Friday", "Friday", "next"]


@pytest.mark.parametrize("was_context", [False, True])
async def test_adding_the_mention_gets_one_reply(bot, platform, model, edit, was_context):
    group = platform.group()
    await bot.start()
    line = await platform.say(group, "when is lunch")
    await bot.settled(1)
    if was_context:
        await Person(bot, platform, 2, group).ask("hello")
    for text in ("when is lunch", "when is lunch?"):
        await edit(group, line, text, mention=True)
        await bot.settled(0)
    assert platform.texts(group)[was_context:] == ["Re: Person1: when is lunch"]


@only("discord")
@pytest.mark.parametrize("case", ["ancient", "unknown", "stranger", "over the limit"])
async def test_an_added_mention_is_judged_like_a_message(bot, platform, model, case):
    group, person = platform.group(), 3 if case == "stranger" else 1
    await bot.start(limits={"messages_per_minute": 1}, **table(platform, allow=[1]))
    line = event(platform, "lunch?", chat=group, person=person, ago=7200 * (case == "ancient"))
    if case != "unknown":
        await accept(bot, line)
    if case == "over the limit":
        await accept(bot, event(platform))
    edited = event(platform, "lunch?", chat=group, person=person, kind="edit", target=line.id, mentioned=True)
    await accept(bot, edited)
    await bot.settled(0)
    assert bot.rows("SELECT id FROM turns WHERE chat = ?", group.key) == []


@only("discord")
async def test_an_edit_that_changes_no_text_changes_nothing(bot, ada, platform, model):
    gate, asked = asyncio.Event(), event(platform, "see example.org")
    await bot.start()
    model.will(says(gate, "Seen"))
    await accept(bot, asked)
    await until(lambda: model.requests)
    await accept(bot, replace(asked, kind="edit", id="unfurled", target=asked.id))
    await until(lambda: bot.rows("SELECT 1 FROM inbox WHERE kind = 'edit' AND state = 'done'"))
    gate.set()
    await bot.settled(1)
    assert (ada.seen, len(model.requests)) == (["Seen"], 1)


@only("discord")
async def test_an_edit_does_not_bring_a_refused_message_back_whole(bot, ada, model, edit):
    await bot.start()
    model.will(fails(400))
    asked = await ada.say("x" * 300 + "poison")
    await bot.settled(1)
    await edit(ada.chat, asked, "y" * 300 + "poison")
    await ada.ask("next")
    assert "yyy" in repr(model.heard())
    assert "poison" not in repr(model.heard())
