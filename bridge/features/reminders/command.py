"""/reminders."""

from zoneinfo import ZoneInfo

from bridge.api import CommandCall, Scope, one_line
from bridge.features.reminders import schedule, store
from bridge.features.reminders.firing import shown
from bridge.features.reminders.store import Reminder
from channels.bubbles import escape


async def reminders(call: CommandCall) -> str:
    scope = call.scope
    listed, (verb, _, wanted) = await store.visible(call.db, scope), one_line(call.argument.lower()).partition(" ")
    if verb == "cancel" and wanted:
        chosen = [reminder for reminder in listed if wanted in ("all", reminder.id)]
        call.changes.extend(store.cancel(scope, reminder.id) for reminder in chosen)
        reply = call.say("reminders_cancelled", count=len(chosen)) if chosen else call.say("reminders_not_found")
    elif listed:
        zone = await call.bot.zone(call.person)
        lines = "\n".join(_line(call, scope, reminder, zone) for reminder in listed)
        reply = call.say("reminders_list", zone=escape(zone.key), reminders=lines)
    else:
        reply = call.say("reminders_empty")
    return reply if call.record.private else f"{reply} {call.say('this_chat_only')}"


def _line(call: CommandCall, scope: Scope, reminder: Reminder, zone: ZoneInfo) -> str:
    details = [schedule.local(reminder.due_at, zone)]
    if reminder.cron:
        details.append(call.say("reminder_repeats", cron=f"`{reminder.cron}`"))
    if reminder.chat.key not in scope.places:
        details.append(call.say("reminder_elsewhere", chat=escape(reminder.chat.key)))
    return f"- `{reminder.id}` {', '.join(details)}: {shown(reminder.text)}"
