"""Each person's time zone, and the date in it."""

import asyncio
import time
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, available_timezones

from bridge.commands.registry import Call, Command
from bridge.config.settings import Settings
from bridge.storage import memories, reminders
from bridge.storage.database import Database
from bridge.storage.scope import Scope
from bridge.tools import memory, schedule
from bridge.turns.turn import Turn
from channels.bubbles import escape

if TYPE_CHECKING:
    from bridge.app import App


def attach(app: "App") -> None:
    async def briefing(turn: Turn) -> str:
        """The memories come with the date, so that a turn reads both in one trip."""
        facts, chosen = await memories.facts_and_zone(app.db, Scope(turn.person, turn.record))
        return "\n".join([*memory.prompt_lines(facts), today(_or_default(app.settings, chosen))])

    app.toolbox.briefings.append(briefing)
    app.commands.add(Command("timezone", _command, takes_arguments=True))


def today(zone: ZoneInfo) -> str:
    """The date and not the time, so that providers can cache the prompt all day."""
    return f"Today is {datetime.now(zone):%A, %Y-%m-%d} ({zone.key})."


async def zone_of(db: Database, settings: Settings, person: str) -> ZoneInfo:
    return _or_default(settings, await memories.zone(db, person))


def _or_default(settings: Settings, chosen: str | None) -> ZoneInfo:
    return ZoneInfo(chosen or settings.config.assistant.timezone)


@cache
def _zone_names() -> dict[str, str]:
    """By full name and by city. The Etc/GMT+3 kind is left out, since its sign is the reverse of the usual one."""
    names = sorted(name for name in available_timezones() - {"localtime", "Factory"} if not name.startswith("Etc/GMT"))
    return {name.rpartition("/")[2].lower(): name for name in names} | {name.lower(): name for name in names}


async def _command(call: Call) -> str:
    person, wanted, now = call.request.person, "_".join(call.argument.lower().split()), time.time()
    if not wanted:
        zone = await zone_of(call.db, call.settings, person)
        return call.say("timezone_is", zone=escape(zone.key), time=schedule.local(now, zone))
    chosen = (await asyncio.to_thread(_zone_names)).get(wanted)
    if not chosen and wanted != "default":
        return call.say("timezone_unknown")
    zone = _or_default(call.settings, chosen)
    moves = [
        reminders.advance(reminder, schedule.next_firing(reminder.cron, zone, now))
        for reminder in await reminders.recurring(call.db, person)
        if reminder.cron and reminder.due_at > now
    ]
    # Not left to `call.changes`, because the workers must hear of it after the commit.
    await call.db.write(memories.set_zone(person, chosen), *moves)
    call.db.publish(reminders.TOPIC, "")
    return call.say("timezone_set", zone=escape(zone.key), time=schedule.local(now, zone))
