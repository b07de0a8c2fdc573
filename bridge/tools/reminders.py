"""Setting, listing and cancelling reminders, for the model and through /reminders."""

import time
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from bridge.agent.tools import Tool, ToolError
from bridge.commands.registry import Call, Command
from bridge.storage import reminders
from bridge.storage.reminders import Reminder
from bridge.storage.scope import Scope
from bridge.tools import schedule
from bridge.tools.clock import zone_of
from bridge.tools.firing import SHOWN_CHARACTERS, Firing, shown
from bridge.tools.text_arguments import one_line, required_text, schema
from bridge.turns.turn import Turn
from channels.bubbles import escape

if TYPE_CHECKING:
    from bridge.app import App

TEXT_CHARACTERS = 2000
SHORT_ARGUMENT = 100
WAYS = {"in_minutes": schedule.in_minutes, "at": schedule.at, "cron": schedule.first_firing}
ABOUT_REMIND = "Schedule a reminder or task in this chat. Give one of in_minutes, at, cron, in the person's local time."
NEW_REMINDER = schema(
    "text",
    text="What to remind of or do then",
    in_minutes="From now",
    at="YYYY-MM-DD HH:MM, or HH:MM for its next occurrence",
    cron="To repeat, e.g. 0 9 * * 1-5",
)
KNOWN_REMINDER = schema("id", id="From list_reminders")
NOTHING = schema()


def attach(app: "App") -> None:
    async def remind(turn: Turn, arguments: dict[str, Any]) -> str:
        text, most = required_text(arguments, "text", TEXT_CHARACTERS), app.settings.config.limits.reminders
        # Some models fill in every parameter, with a blank or a zero for those that they do not mean.
        given = {way: str(arguments[way]) for way in WAYS if arguments.get(way) not in (None, "", 0, "0")}
        if len(given) != 1:
            raise ToolError("give exactly one of in_minutes, at and cron.")
        (way,), zone = given, await zone_of(app.db, app.settings, turn.person)
        when = one_line(required_text(given, way, SHORT_ARGUMENT))
        due_at, cron = WAYS[way](when, zone, time.time()), when if way == "cron" else None
        scope = Scope(turn.person, turn.record)
        if not (added := await reminders.add(app.db, scope, turn.asked.sender, text, cron, due_at, most)):
            raise ToolError(f"not set: the limit of {most} is reached. The person can cancel some with /reminders.")
        app.db.publish(reminders.TOPIC, "")
        return f"Set, with id {added}. Next due {_told(due_at, zone)}. The person can change zone with /timezone."

    async def list_reminders(turn: Turn, _: dict[str, Any]) -> str:
        zone = await zone_of(app.db, app.settings, turn.person)
        lines = [
            f"{r.id}: {_told(r.due_at, zone)}, {r.cron or 'once'}: {one_line(r.text)[:SHOWN_CHARACTERS]}"
            for r in await reminders.visible(app.db, Scope(turn.person, turn.record))
        ]
        return "\n".join([f"It is now {_told(time.time(), zone)}.", *(lines or ["No reminders here."])])

    async def cancel(turn: Turn, arguments: dict[str, Any]) -> str:
        wanted = required_text(arguments, "id", SHORT_ARGUMENT)
        if not (await app.db.write(reminders.cancel(Scope(turn.person, turn.record), wanted)))[0]:
            raise ToolError("this person has no reminder with that id here.")
        return "Cancelled."

    def tools(turn: Turn) -> list[Tool]:
        listing = partial(list_reminders, turn)
        offered = [
            Tool(
                "list_reminders", "Get the current time and this person's reminders.", NOTHING, listing, read_only=True
            ),
            Tool("cancel_reminder", "Cancel a reminder.", KNOWN_REMINDER, partial(cancel, turn)),
        ]
        if turn.requests[-1].kind != reminders.KIND:  # or reminders could breed with nobody asking
            offered.append(Tool("remind", ABOUT_REMIND, NEW_REMINDER, partial(remind, turn)))
        return offered

    firing = Firing(app)
    app.jobs.append(firing.run)
    app.toolbox.briefings.append(firing.announce)
    app.toolbox.sources.append(tools)
    app.commands.add(Command("reminders", _command, takes_arguments=True))


def _told(moment: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%A} {schedule.local(moment, zone)} ({zone.key})"


async def _command(call: Call) -> str:
    scope = Scope(call.request.person, call.record)
    listed, (verb, _, wanted) = await reminders.visible(call.db, scope), one_line(call.argument.lower()).partition(" ")
    if verb == "cancel" and wanted:
        chosen = [reminder for reminder in listed if wanted in ("all", reminder.id)]
        call.changes += [reminders.cancel(scope, reminder.id) for reminder in chosen]
        reply = call.say("reminders_cancelled", count=len(chosen)) if chosen else call.say("reminders_not_found")
    elif listed:
        zone = await zone_of(call.db, call.settings, scope.person)
        lines = "\n".join(_line(call, scope, reminder, zone) for reminder in listed)
        reply = call.say("reminders_list", zone=escape(zone.key), reminders=lines)
    else:
        reply = call.say("reminders_empty")
    return reply if call.record.private else f"{reply} {call.say('this_chat_only')}"


def _line(call: Call, scope: Scope, reminder: Reminder, zone: ZoneInfo) -> str:
    details = [schedule.local(reminder.due_at, zone)]
    if reminder.cron:
        details.append(call.say("reminder_repeats", cron=f"`{reminder.cron}`"))
    if reminder.chat.key not in scope.places:
        details.append(call.say("reminder_elsewhere", chat=escape(reminder.chat.key)))
    return f"- `{reminder.id}` {', '.join(details)}: {shown(reminder.text)}"
