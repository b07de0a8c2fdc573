"""`doctor --live`."""

import asyncio
import re

import pytest

from channels.trial import Trial
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only

STEPS = ["Posting", "Formatting", "Editing", "Uploading", "Reading back", "Deleting"]


@pytest.fixture
def live(bot, platform, command):
    async def live(chat, *options):
        """The exit code, each step's level, and the output."""
        bot.configure()
        code, output = await command("doctor", "--live", chat.key, *options)
        found = re.findall(r"(?m)^(\w+) +live \S+ ([\w ]+): .*\n( {8}\S)?", output)
        assert all(remedy for level, _, remedy in found if level != "ok"), output
        return code, {step: level for level, step, _ in found}, output

    return live


def messages_left(platform, chat):
    return [post.text for post in platform.posts[chat]]


@pytest.mark.parametrize("in_thread", [False, True])
async def test_each_step_is_taken_and_nothing_is_left(platform, live, in_thread):
    chat, files = await platform.thread(platform.group()) if in_thread else platform.group(), set()

    async def note_files(_):
        files.update(post.file[0] for post in platform.posts[chat] if post.file)

    platform.after_write = note_files
    code, levels, output = await live(chat)
    assert (code, list(levels)) == (0, STEPS), output
    assert levels["Reading back"] == ("warning" if platform.name == "telegram" else "ok")
    assert re.search(r"as [2-9] messages", output)
    shown = "\n".join(platform.shown[chat])
    assert "edited" in shown and "привет" in shown
    assert files == {"chatbridge-test.txt"}
    assert (levels["Deleting"], platform.posts[chat]) == ("ok", [])
    assert not platform.seen() & {"getUpdates", "deleteWebhook", "setMyCommands", "identify", "socket"}


async def test_the_running_bot_carries_on(bot, platform, model, live):
    await bot.start()
    assert (await live(platform.dm()))[0] == 0
    by_doctor = len(model.requests)
    await platform.say(platform.dm(), "hi")
    await bot.settled(1)
    assert messages_left(platform, platform.dm()) == ["Re: hi"]
    assert len(model.requests) == by_doctor + 1


async def test_a_chat_that_refuses_ends_the_trial(platform, live):
    platform.fail(platform.group(), Fault.BLOCKED)
    assert (await live(platform.group()))[:2] == (1, {"Posting": "FAILED"})


@pytest.mark.parametrize("fault", [Fault.BAD_FORMAT, Fault.BLOCKED])
async def test_after_a_failed_step_the_rest_run_and_it_cleans_up(platform, live, fault):
    platform.fail(platform.group(), None, fault)
    code, levels, output = await live(platform.group())
    assert (code, list(levels)) == (1, STEPS), output
    assert [step for step in levels if levels[step] == "FAILED"] == ["Formatting"]
    assert messages_left(platform, platform.group()) == []


async def test_a_rate_limit_is_waited_out(platform, live):
    platform.fail(platform.group(), Fault.RATE_LIMIT)
    assert (await live(platform.group()))[0] == 0


async def test_a_post_whose_answer_was_lost_is_removed_or_owned_up_to(platform, live):
    platform.fail(platform.group(), Fault.LOST_RESPONSE)
    code, levels, _ = await live(platform.group())
    blind = platform.name == "telegram"
    assert (code, levels) == (1, {"Posting": "FAILED", "Deleting": "warning" if blind else "ok"})
    assert len(platform.posts[platform.group()]) == blind


async def test_what_cannot_be_deleted_is_reported(platform, live):
    async def refuse_after_the_upload(chat):
        return Fault.BLOCKED if any(post.file for post in platform.posts[chat]) else None

    platform.before_write = refuse_after_the_upload
    code, levels, output = await live(platform.group())
    assert (code, levels["Deleting"], "delete by hand" in output) == (1, "FAILED", True)


@only("discord", "slack")
async def test_a_message_that_is_not_in_the_history_is_no_pass(platform, live):
    async def a_moderator_deletes_the_first(chat):
        if any(post.file for post in platform.posts[chat]):
            platform.after_write = platform._no_fault
            channel = platform.channel()
            await channel.delete(chat, platform.posts[chat][0].id)
            await channel.close()

    platform.after_write = a_moderator_deletes_the_first
    code, levels, _ = await live(platform.group())
    assert (code, levels["Reading back"]) == (1, "FAILED")


async def test_an_interrupted_trial_cleans_up(platform):
    channel, chat, findings = platform.channel(), platform.group(), []
    trial = asyncio.create_task(Trial(channel, chat, findings.append, 30).run())
    await until(lambda: findings)
    trial.cancel()
    with pytest.raises(asyncio.CancelledError):
        await trial
    await channel.close()
    assert (platform.posts[chat], findings[-1].level) == ([], "ok")


@only("discord")
@pytest.mark.parametrize("key", ["", "123", "discord:", "discord:#general", "web:1", "slack:C1"])
async def test_a_bad_chat_is_refused_before_any_call(bot, platform, command, key):
    bot.configure()
    code, output = await command("doctor", "--live", key)
    assert (code, output.startswith("--live: "), platform.seen()) == (1, True, set())
