"""Turns each reminder that is due into an ordinary message from its owner."""

import asyncio
import logging
import math
import time
from functools import partial
from zoneinfo import ZoneInfo

from bridge.api import Bell, Bot, Context, Refused, Statement, TurnContext, Why, chats, one_line, steady_time
from bridge.features.reminders import schedule, store
from bridge.features.reminders.store import KIND, Reminder
from channels.bubbles import escape
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

# It also keeps the text from parsing as a command.
PREFACE = "[A reminder that this person set is due. Remind them, or do what it asks, now.]\n"
LATE_AFTER = 120
LONGEST_SLEEP = 60  # a notification can be missed, and the clock can jump
CLOCK_SLACK = 300  # by which workers' clocks may differ
BATCH = 50
SHOWN_CHARACTERS = 200


async def keep_firing(bot: Bot) -> None:
    """Any number of workers may run it: a firing has one event id, and the inbox takes that once."""
    bell = Bell()
    bot.db.subscribe(store.TOPIC, lambda _: bell.wake())
    try:
        await _fire_when_due(bot, bell)
    except Exception:
        await _drop_damaged(bot)
        raise


async def _fire_when_due(bot: Bot, bell: Bell) -> None:
    latest = math.inf  # that the clock has shown; before a start it may have shown anything
    while True:
        if steady_time() < latest - CLOCK_SLACK:
            await _reschedule(bot, latest := steady_time())
        # Those for a platform that is not configured wait until it is.
        coming, now = await store.soonest(bot.db, bot.platforms, BATCH), steady_time()
        latest = max(latest, now)
        if due := [reminder for reminder in coming if reminder.due_at <= now]:
            await asyncio.gather(*(_fire(bot, reminder) for reminder in due))
        else:
            await bell.wait(min(LONGEST_SLEEP, coming[0].due_at - now) if coming else LONGEST_SLEEP)


async def _reschedule(bot: Bot, now: float) -> None:
    """A recurring reminder that fired while the clock was ahead has been moved on too far."""
    for person in await store.people_with_recurring(bot.db):
        zone = await bot.zone(person)
        for reminder in await store.recurring(bot.db, person):
            rightly = schedule.next_firing(reminder.cron or "", zone, now + CLOCK_SLACK)
            if rightly and reminder.due_at > rightly + 1:
                # A second late, since the early firing has used up the event id of the exact time.
                await bot.db.write(store.advance(reminder, rightly + 1))


async def _drop_damaged(bot: Bot) -> None:
    for row in await store.damaged(bot.db):
        log.error("Reminder %s in %s cannot be read, and is dropped.", row["id"], row["chat"])
        bot.vitals.found_damaged("a reminder")
        notice = bot.post(
            Chat.from_key(row["chat"]), bot.settings.wording.say("reminder_damaged", None), f"{row['id']}d"
        )
        await bot.db.write(store.drop(row["id"]), *notice)


async def announce(turn: TurnContext) -> list[str]:
    """Opens the reply with the reminder itself, so that it is seen even if the model fails."""
    firings = [request.event for request in turn.requests if request.kind == KIND]
    return [line for event in firings for line in await _opening(turn.bot, event, turn.person)]


async def follow_zone(context: Context, zone: ZoneInfo) -> list[Statement]:
    now, announce_move = time.time(), partial(context.db.publish, store.TOPIC, "")
    return [
        store.advance(reminder, schedule.next_firing(reminder.cron, zone, now))._replace(after=announce_move)
        for reminder in await store.recurring(context.db, context.person)
        if reminder.cron and reminder.due_at > now
    ]


async def _opening(bot: Bot, event: Incoming, person: str) -> list[str]:
    say, locale, due_at = bot.settings.wording.say, event.sender.locale, int(event.id.rpartition("-")[2])
    lines = [say("reminder_due", locale, text=shown(event.text.removeprefix(PREFACE)))]
    if time.time() > due_at + LATE_AFTER:
        lines.append(say("reminder_late", locale, due=schedule.local(due_at, await bot.zone(person))))
    return lines


async def _fire(bot: Bot, reminder: Reminder) -> None:
    chat, now = await chats.present(bot.db, reminder.chat), steady_time()
    event_id, text = f"reminder-{reminder.id}-{reminder.due_at}", PREFACE + reminder.text
    sent_at = reminder.due_at  # by which the engine knows, after a restore, that it may have fired already
    event = Incoming(
        chat, event_id, reminder.sender, text, sent_at, private=reminder.private, server=reminder.server, mentioned=True
    )
    verdict = await bot.submit(event, KIND)
    changes = [store.advance(reminder, await _following(bot, reminder, now))]
    if isinstance(verdict, Refused):
        log.warning("Reminder %s in %s started no turn: %s", reminder.id, chat.key, verdict.reason)
        if verdict.code is Why.QUOTA:  # its own words cost nothing
            opening = "\n\n".join(await _opening(bot, event, reminder.person))
            changes += bot.post(chat, opening, f"{reminder.id}{reminder.due_at}")
    await bot.db.write(*changes)


async def _following(bot: Bot, reminder: Reminder, now: float) -> int | None:
    """Counted from now, so that many missed firings make one."""
    if not reminder.cron:
        return None
    return schedule.next_firing(reminder.cron, await bot.zone(reminder.person), max(now, reminder.due_at))


def shown(text: str) -> str:
    line = one_line(text)
    return escape(line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…")
