"""Turns each reminder that is due into an ordinary message from its owner."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from bridge.delivery.packing import Layout
from bridge.intake.budgets import OVER_BUDGET
from bridge.storage import reminders
from bridge.storage.reminders import KIND, Reminder
from bridge.tools import schedule
from bridge.tools.clock import zone_of
from bridge.tools.text_arguments import one_line
from bridge.turns.turn import Turn
from bridge.workers import Bell
from channels.bubbles import escape
from channels.messages import Incoming

if TYPE_CHECKING:
    from bridge.app import App

log = logging.getLogger(__name__)

# It also keeps the text from parsing as a command.
PREFACE = "[A reminder that this person set is due. Remind them, or do what it asks, now.]\n"
LATE_AFTER = 120
LONGEST_SLEEP = 60  # a notification can be missed, and the clock can jump
BATCH = 50
SHOWN_CHARACTERS = 200


class Firing:
    """Any number of workers may run it: a firing has one event id, and the inbox takes that once."""

    def __init__(self, app: "App") -> None:
        self._app, self._db, self._bell = app, app.db, Bell()
        app.db.subscribe(reminders.TOPIC, lambda _: self._bell.stir())

    async def run(self) -> None:
        while True:
            # Those for a platform that is not configured wait until it is.
            coming = await reminders.soonest(self._db, self._app.platforms, BATCH)
            now = time.time()
            if due := [reminder for reminder in coming if reminder.due_at <= now]:
                await asyncio.gather(*map(self._fire, due))
            else:
                await self._bell.wait(min(LONGEST_SLEEP, coming[0].due_at - now) if coming else LONGEST_SLEEP)

    async def announce(self, turn: Turn) -> str:
        """Opens the reply with the reminder itself, so that it is seen even if the model fails."""
        for event in (request.event for request in turn.requests if request.kind == KIND):
            lines = await self._opening(event, turn.person)
            turn.progress.remarks += [line for line in lines if line not in turn.progress.remarks]  # it may resume
        return ""

    async def _opening(self, event: Incoming, person: str) -> list[str]:
        settings, locale, due_at = self._app.settings, event.sender.locale, int(event.id.rpartition("-")[2])
        lines = [settings.wording.say("reminder_due", locale, text=shown(event.text.removeprefix(PREFACE)))]
        if time.time() > due_at + LATE_AFTER:
            due = schedule.local(due_at, await zone_of(self._db, settings, person))
            lines.append(settings.wording.say("reminder_late", locale, due=due))
        return lines

    async def _fire(self, reminder: Reminder) -> None:
        chat, now = await reminders.destination(self._db, reminder.chat), time.time()
        event_id, text = f"reminder-{reminder.id}-{reminder.due_at}", PREFACE + reminder.text
        event = Incoming(
            chat, event_id, reminder.sender, text, now, private=reminder.private, server=reminder.server, mentioned=True
        )
        earlier = await reminders.arrivals(self._db, event_id)
        # The key has no bot id, which a worker that is not receiving does not know.
        refusal = earlier[0]["reason"] if earlier else await self._app.reception.accept(event, "", kind=KIND)
        changes = [reminders.advance(reminder, await self._following(reminder, now))]
        if refusal:
            log.warning("Reminder %s in %s started no turn: %s", reminder.id, chat.key, refusal)
        if refusal and refusal.startswith(OVER_BUDGET):  # its own words cost nothing
            opening = "\n\n".join(await self._opening(event, reminder.person))
            changes += self._app.courier.post(chat, opening, Layout(f"{reminder.id}{reminder.due_at}"))
        await self._db.write(*changes)
        self._app.courier.wake(chat)

    async def _following(self, reminder: Reminder, now: float) -> int | None:
        """Counted from now, so that many missed firings make one."""
        if not reminder.cron:
            return None
        zone = await zone_of(self._db, self._app.settings, reminder.person)
        return schedule.next_firing(reminder.cron, zone, max(now, reminder.due_at))


def shown(text: str) -> str:
    line = one_line(text)
    return escape(line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…")
