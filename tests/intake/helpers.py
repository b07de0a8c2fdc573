import json
import re
import time
from dataclasses import replace

from bridge.common.ids import new_id
from channels.messages import Incoming, Sender
from chatbridge_testkit.waiting import until


def table(platform, **keys):
    """That platform's config, with people as small numbers."""
    ids = {
        key: [platform.user_id(who) if isinstance(who, int) else who for who in value]
        for key, value in keys.items()
        if isinstance(value, list)
    }
    return {platform.name: keys | ids}


def account(platform, person):
    return f"{platform.name}:{platform.user_id(person)}"


def event(platform, text="hello", *, person=1, chat=None, ago=0, **facts):
    """For what a loopback platform cannot send, such as a backlog of hours."""
    sender = Sender(platform.user_id(person), f"Person{person}")
    facts = {"id": new_id(), "sender": sender, "private": chat is None} | facts
    return Incoming(chat or platform.dm(person), text=text, sent_at=time.time() - ago, **facts)


async def accept(bot, incoming):
    """The reason if it is refused."""
    return getattr(await bot.app.reception.accept(incoming, "bot"), "reason", None)


async def remind(bot, incoming):
    due = replace(incoming, id=f"reminder-{incoming.id}-{incoming.sent_at:.0f}")
    return getattr(await bot.app.bot.submit(due, "reminder"), "reason", None)


async def exchange(bot, platform, chat, text, **more):
    """Say something, wait until it has been dealt with, and return what the chat got."""
    before, seen = len(platform.posts[chat]), stored(bot)
    await platform.say(chat, text, **more)
    await bot.settled(seen + 1)
    return "\n".join(platform.texts(chat)[before:])


def stored(bot):
    return bot.rows("SELECT count(*) FROM inbox WHERE kind IN ('message', 'button')")[0][0]


def reasons(bot):
    return [reason for (reason,) in bot.rows("SELECT reason FROM inbox WHERE state = 'ignored' ORDER BY id")]


def code_in(text):
    return re.search(r"\w{4}(-\w{4})+", text)[0]


async def claim_code(caplog):
    return (await until(lambda: re.findall(r"!claim (\S+)", caplog.text)))[-1]


def leaked(bot, model, text):
    on_disk = b"".join(file.read_bytes() for file in bot.folder.glob("chatbridge.db*"))
    return text.encode() in on_disk or text in json.dumps(model.requests)
