"""The plain path, on every platform."""

from bridge.llm.messages import NOTICE_NOTE
from chatbridge_testkit.model import KEY, fails
from turnreply import paragraphs


async def test_a_private_message_is_answered_and_remembered_across_a_restart(bot, platform, model):
    await bot.start()
    model.will("Hello, Ada.\n\nHow can I help?")
    await platform.say(platform.dm(), "I am Ada")
    await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Hello, Ada.", "How can I help?"]

    await bot.restart()
    await platform.say(platform.dm(), "Who am I?")
    await bot.settled(2)
    stored = "<p>Hello, Ada.</p>\n\n<p>How can I help?</p>"
    assert model.heard() == [("user", "I am Ada"), ("assistant", stored), ("user", "Who am I?")]
    assert bot.transcript()[:2] == [("user", "I am Ada"), ("assistant", stored)]


async def test_a_notice_takes_the_path_of_a_reply_and_leaks_nothing(bot, platform, model, caplog):
    await bot.start()
    model.will(*[fails(400, "provider's words")] * 2)  # as it is, and with all left out that can be
    await platform.say(platform.dm(), "one")
    await bot.settled(1)
    await platform.say(platform.dm(), "two")
    await bot.settled(2)

    ((turn_id,), _), notice = bot.rows("SELECT id FROM turns ORDER BY started_at"), platform.texts(platform.dm())[0]
    assert turn_id in notice
    assert "provider's words" not in notice
    (told,) = paragraphs(bot.transcript()[1][1])
    assert model.heard() == [("user", f"one\n\n{NOTICE_NOTE.format(told)}\n\ntwo")]
    assert turn_id in told
    await bot.stop()
    assert KEY not in caplog.text
    assert KEY.encode() not in bot.database.read_bytes()
