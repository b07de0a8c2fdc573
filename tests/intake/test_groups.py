"""Manners in groups, and messages that change while they wait."""

import asyncio

from chatbridge_testkit.model import fails, last_user_text, says
from chatbridge_testkit.platform import File
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.intake.helpers import exchange, leaked, reasons, stored, table


def prompt(model):
    return last_user_text(model.requests[-1])


async def test_it_answers_a_mention_knowing_recent_lines_from_allowed_people_only(bot, platform, model):
    group = platform.group()
    await bot.start(**table(platform, allow=[1, 2]))
    assert not await exchange(bot, platform, group, "lunch at noon", person=2)
    ignored = await platform.say(group, "stranger's words", person=3)
    await platform.say(group, "who is that", person=2, reply_to=ignored)
    await platform.say(group, "robot's words", person=2, mention=True, bot=True)
    await bot.settled(4)
    assert await exchange(bot, platform, group, "when is lunch", mention=True)
    assert len(model.requests) == 1
    assert prompt(model).index("Person2: lunch at noon") < prompt(model).index("Person1: when is lunch")
    assert not leaked(bot, model, "stranger's words")
    assert not leaked(bot, model, "robot's words")

    await exchange(bot, platform, group, "thanks", mention=True)
    assert "noon" not in prompt(model)


@only("discord")
async def test_a_webhook_is_ignored(bot, platform):
    await bot.start()
    assert not await exchange(bot, platform, platform.group(), "deployed", mention=True, webhook_id="5")
    assert reasons(bot) == ["sent by a bot"]


@only("telegram", "discord")
async def test_a_reply_to_the_bot_is_answered_and_quotes_reach_the_model(bot, platform, model):
    group = platform.group()
    await bot.start()
    model.will("Forty-two")
    await exchange(bot, platform, group, "the answer?", mention=True)
    assert await exchange(bot, platform, group, "why", person=2, reply_to=platform.posts[group][0].id)
    assert "In reply to you: Forty-two" in prompt(model)

    claim = await platform.say(group, "the moon is cheese", person=2)
    await bot.settled(3)
    await exchange(bot, platform, group, "true?", mention=True, reply_to=claim)
    assert "In reply to Person2: the moon is cheese" in prompt(model)


async def test_respond_always_and_never(bot, platform):
    always, never = platform.group(1), platform.group(2)
    await bot.start(chats={always.key: {"respond": "always"}, never.key: {"respond": "never"}})
    assert await exchange(bot, platform, always, "anyone?")
    assert await exchange(bot, platform, await platform.thread(always), "and here?")
    assert not await exchange(bot, platform, never, "hello", mention=True)
    assert not await exchange(bot, platform, never, "!help")


async def test_replies_notices_and_limits_all_go_to_the_thread(bot, platform, model):
    group = platform.group()
    await bot.start(limits={"messages_per_minute": 2})
    thread = await platform.thread(group)
    assert not await exchange(bot, platform, thread, "among ourselves")
    model.will("fine", fails(400))
    for text in ("reply", "notice", "over the limit", "!usage"):
        assert await exchange(bot, platform, thread, text, mention=True)
    assert platform.texts(group) == []


async def test_it_follows_a_thread_that_it_has_joined_but_not_a_forum_topic(bot, platform):
    await bot.start()
    thread = await platform.thread(platform.group())
    await exchange(bot, platform, thread, "join us", mention=True)
    await bot.restart()
    assert bool(await exchange(bot, platform, thread, "and then?")) == (platform.name != "telegram")


@only("discord", "slack")
async def test_a_new_thread_knows_the_exchange_that_opened_it(bot, platform, model):
    group = platform.group()
    await bot.start()
    model.will("Paris")
    question = await platform.say(group, "capital of France?", mention=True)
    await bot.settled(1)
    for root in (question, platform.posts[group][0].id):
        assert await exchange(bot, platform, await platform.thread(group, root), "how big is it?")
        asked, answered, following = (text for _, text in model.heard())
        assert "capital of France?" in asked
        assert "Paris" in answered
        assert "how big is it?" in following


async def test_an_album_in_a_group_is_one_turn(bot, platform, model):
    await bot.start()
    files = [File(f"{name}.txt", "text/plain", name.encode()) for name in ("alpha", "beta", "gamma")]
    await platform.say(platform.group(), "compare", mention=True, files=files)
    await bot.settled(3 if platform.name == "telegram" else 1)
    assert bot.rows("SELECT count(*) FROM inbox WHERE state = 'taken' AND reason IS NULL") == [(stored(bot),)]
    assert len(model.requests) == 1
    assert all(file.name in prompt(model) for file in files)


@only("telegram", "slack")
async def test_a_split_paste_is_one_turn_even_if_only_its_start_mentions_the_bot(bot, platform, model):
    await bot.start()
    model.respond = lambda body: says("ok")
    for number, chat in enumerate((platform.dm(), platform.group()), 1):
        await platform.say(chat, "a" * 3900, mention=chat == platform.group())
        await platform.say(chat, "b" * 3900)
        await platform.say(chat, "the end")
        await bot.settled(3 * number)
        assert len(model.requests) == number
        assert prompt(model).index("a" * 3900) < prompt(model).index("b" * 3900) < prompt(model).index("the end")
    assert not await exchange(bot, platform, platform.group(), "something else")


@only("telegram", "slack")
async def test_a_mention_at_the_end_of_a_split_paste_takes_all_of_it_and_nobody_elses(bot, platform, model):
    group = platform.group()
    await bot.start()
    await platform.say(group, "a" * 3900)
    await platform.say(group, "b" * 3900, person=2)
    await platform.say(group, "thoughts?", mention=True)
    await bot.settled(3)
    assert len(model.requests) == 1
    assert "a" * 3900 in prompt(model)
    assert "b" * 3900 not in prompt(model)  # an overheard line is clipped


async def test_an_edit_replaces_a_waiting_message_and_a_deletion_withdraws_it(bot, platform, model, unhurried):
    chat, go, hears_deletions = platform.dm(), asyncio.Event(), platform.name != "telegram"
    await bot.start()
    model.will(says(go, "done"))
    await platform.say(chat, "first")
    await until(lambda: model.in_flight)
    typo, regret = await platform.say(chat, "tpyo"), await platform.say(chat, "regret")
    await platform.edit(chat, typo, "typo")
    await platform.delete(chat, regret)
    handled = "SELECT count(*) FROM inbox WHERE kind <> 'message' AND state <> 'control'"
    await until(lambda: bot.rows(handled) == [(1 + hears_deletions,)])
    go.set()
    await bot.settled(3)
    assert prompt(model) == ("typo" if hears_deletions else "typo\n\nregret")
    assert len(model.requests) == 2


@only("discord", "slack")
async def test_a_deleted_line_is_not_context(bot, platform, model):
    group = platform.group()
    await bot.start()
    await platform.delete(group, await platform.say(group, "my password", person=2))
    await platform.say(group, "hello", mention=True)
    await bot.settled(2)
    assert "my password" not in prompt(model)
