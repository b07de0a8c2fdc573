"""Who gets in."""

import asyncio
from dataclasses import replace

from bridge.engine.intake.access import log_stranger
from channels.messages import Chat, Sender
from chatbridge_testkit.platform import Fault, Post
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.intake.helpers import accept, event, exchange, leaked, reasons, remind, table

NOT_ALLOWED = "the sender is not allowed"


async def test_it_is_closed_by_default_and_the_log_says_whom_to_add(bot, platform, model, caplog):
    log_stranger.cache_clear()
    await bot.start(**{platform.name: {"allow": None}})
    await exchange(bot, platform, platform.dm(), "private words")
    assert await exchange(bot, platform, platform.group(), "private words", mention=True) == ""
    assert reasons(bot) == [NOT_ALLOWED] * 2
    assert f'add "{platform.user_id(1)}" to allow under [{platform.name}]' in caplog.text
    assert f'"{platform.group().id}" for everyone in that chat' in caplog.text
    assert model.requests == []
    assert not leaked(bot, model, "private words")
    assert "private words" not in caplog.text


async def test_a_person_is_admitted_everywhere_and_a_chat_only_there(bot, platform):
    group = platform.group()
    await bot.start(**table(platform, allow=[1, group.id], pairing=False))
    assert await exchange(bot, platform, platform.dm(1), "a")
    assert await exchange(bot, platform, platform.group(2), "b", mention=True, person=1)
    assert await exchange(bot, platform, group, "c", mention=True, person=2)
    assert await exchange(bot, platform, await platform.thread(group), "d", mention=True, person=2)
    assert not await exchange(bot, platform, platform.group(2), "e", mention=True, person=2)
    assert not await exchange(bot, platform, platform.dm(2), "f")


async def test_deny_wins_over_allow_and_admins_and_gets_no_code(bot, platform, model):
    await bot.start(**table(platform, allow=["*"], admins=[2], deny=[2, platform.group(2).id]))
    assert not await exchange(bot, platform, platform.dm(2), "denied words")
    assert not await exchange(bot, platform, platform.group(2), "denied words", mention=True, person=1)
    assert await exchange(bot, platform, platform.group(1), "hello", mention=True, person=1)
    assert reasons(bot) == ["the sender is denied"] * 2
    assert not leaked(bot, model, "denied words")


@only("discord")
async def test_roles_admit_deny_and_make_admins(bot, platform):
    platform.roles[platform.user_id(1)] = [platform.staff_role]
    platform.roles[platform.user_id(2)] = [platform.staff_role, "77"]
    await bot.start(**table(platform, allow=[], admins=[platform.staff_role], deny=["77"]))
    assert "!pair CODE" in await exchange(bot, platform, platform.group(), "!pair", person=1)
    assert not await exchange(bot, platform, platform.group(), "!pair", person=2)
    assert not await exchange(bot, platform, platform.group(), "!pair", person=3)


async def test_commands_and_buttons_pass_the_same_check(bot, platform):
    group = platform.group()
    await bot.start(**table(platform, allow=[1]))
    await exchange(bot, platform, group, "hello", mention=True)
    post = platform.posts[group][0]
    button = Post(post.id, "", {}, buttons={"Usage": "/usage"})
    await platform.command(group, "usage", person=2)
    await platform.press(group, button, "Usage", person=2)
    await bot.settled(3)
    assert (reasons(bot), len(platform.posts[group])) == ([NOT_ALLOWED] * 2, 1)

    await platform.press(group, button, "Usage", person=1)
    await bot.settled(4)
    assert "Tokens: 110" in platform.texts(group)[1]


async def test_a_strangers_stuck_chat_and_flood_hold_up_nobody_and_fill_nothing(bot, platform):
    await bot.start(**table(platform, allow=[1]))
    platform.fail(platform.dm(2), *[Fault.OUTAGE] * 1000)
    for number in range(80):
        await platform.say(platform.dm(2), f"spam {number}")
    await platform.say(platform.dm(1), "hello")
    await until(lambda: platform.texts(platform.dm(1)) == ["Re: hello"])
    await asyncio.gather(*(accept(bot, event(platform, person=2)) for _ in range(200)))
    assert len(reasons(bot)) == 20
    assert bot.rows("SELECT count(*) FROM outbox WHERE chat = ?", platform.dm(2).key) == [(1,)]


@only("telegram")
async def test_a_name_that_cannot_be_stored_stops_nothing(bot, platform):
    await bot.start(**table(platform, allow=[]))
    sender = Sender(platform.user_id(2), "A\ud800\x00\x1b[2J\nB" + "c" * 500)
    assert await accept(bot, event(platform, person=2, sender=sender)) == NOT_ALLOWED
    ((name,),) = bot.rows("SELECT name FROM pairing_requests")
    assert name.startswith("A[2JBc")
    assert len(name) <= 80


@only("telegram")
async def test_a_reminder_passes_the_check_and_never_pairs(bot, platform, model):
    await bot.start(**table(platform, allow=[1]))
    assert await remind(bot, event(platform, person=2)) == NOT_ALLOWED
    overdue = event(platform, "/new", chat=platform.group(), ago=10**6)
    assert await remind(bot, overdue) is None
    await bot.settled(0)
    assert len(model.requests) == 1  # neither a command, nor overheard, nor too old
    assert bot.rows("SELECT * FROM pairing_requests") == platform.texts(platform.dm(2)) == []


@only("telegram")
async def test_the_web_page_is_an_admin(bot, platform):
    await bot.start(**table(platform, allow=[]))
    assert await accept(bot, replace(event(platform), chat=Chat("web", "main"), sender=Sender("you"))) is None
    assert bot.rows("SELECT person, admin FROM inbox") == [("web:you", 1)]
