"""Adds a thread's replies that only the platform has, such as those from before the bot's first start."""

import asyncio
import logging
import math

from bridge.api import Context, as_text
from bridge.features.archive.config import ArchiveLimits
from bridge.features.archive.lines import Line
from bridge.features.archive.reader import ArchiveReader, once_each
from channels.errors import SendError
from channels.messages import Incoming

log = logging.getLogger(__name__)

MOST_REPLIES = 1000
FETCH_SECONDS = 20
UNREADABLE = "[The platform did not give this thread's earlier replies, so some may be missing.]"
TOO_LONG = f"[Of the replies that only the platform has, the latest {MOST_REPLIES} were read.]"


async def recent(context: Context, reader: ArchiveReader, since: float, most: int) -> tuple[list[Line], list[str]]:
    """The latest lines, newest first, and notes for the model on what is missing."""
    fetched, notes = await replies(context, since)
    lines = once_each([*await reader.latest(since, most + len(fetched)), *fetched])
    return sorted(lines, key=lambda line: -line.at)[:most], notes


async def replies(context: Context, since: float) -> tuple[list[Line], list[str]]:
    """Admitted people's, newest first and without commands. They are not stored."""
    bot, record = context.bot, context.record
    channel, is_on = bot.platforms[record.chat.platform].channel, bot.settings.of(ArchiveLimits).overheard_days
    if record.private or not (record.chat.thread and is_on and channel.can("replies")):
        return [], []
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            events = await channel.replies(record.chat, MOST_REPLIES)
    except (SendError, TimeoutError) as error:
        log.warning("Cannot read the thread %s: %r", record.chat.key, error)
        return [], [UNREADABLE]
    people = {sender: await bot.admitted(record, sender) for sender in {event.sender for event in events}}
    lines = [
        _line(event, person)
        for event in reversed(events)
        if (person := people[event.sender]) and event.sent_at >= since and _is_earlier_talk(event, context.event)
    ]
    is_cut = len(events) >= MOST_REPLIES and min((event.sent_at for event in events), default=math.inf) > since
    return lines, [TOO_LONG] if is_cut else []


def _is_earlier_talk(event: Incoming, asked: Incoming) -> bool:
    return event.id != asked.id and not event.text.startswith(("/", "!"))


def _line(event: Incoming, person: str) -> Line:
    return Line(event.chat, event.id, person, event.sender.plain_name, as_text(event), event.sent_at)
