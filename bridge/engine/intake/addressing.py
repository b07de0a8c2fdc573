"""Whether a line in a group is meant for the bot."""

from dataclasses import replace

from bridge.engine.hooks.verdicts import Refused, Why
from bridge.engine.intake.facts import Facts
from bridge.engine.turns.waiting import follows
from bridge.storage import citations
from bridge.storage.database import Database
from bridge.storage.states import InboxState
from channels.messages import Incoming, Quote

NOBODY = ""


def calls_the_bot(event: Incoming) -> bool:
    return event.private or event.mentioned or bool((quote := _chosen_quote(event)) and quote.from_me)


def continues(facts: Facts, *, one_by_one: bool) -> bool:
    """Whether it goes on with something that its sender has only just asked, and that is not answered yet."""
    event, asked = facts.event, facts.unanswered
    if any(part.state == InboxState.WAITING for part in facts.earlier_parts):
        return True
    if not (asked and follows(asked.event, event)):
        return False
    return bool(event.forwards) or not (one_by_one or _chosen_quote(event))


async def partner(db: Database, facts: Facts) -> str:
    """With whom the bot is in a dialogue. A forum topic has no root: it is a whole channel, and has none."""
    event = facts.event
    if not event.thread_root:
        return NOBODY
    if facts.record.partner is not None:
        return facts.record.partner
    # The thread's first line answers its root, which may be the bot's or a question to the bot.
    if event.quote and event.quote.id == event.thread_root and event.quote.from_me:
        return facts.person
    (rows,) = await db.read_all(citations.behind(event.chat.parent, event.thread_root))
    asker = next((row["person"] for row in rows if row["turn_id"]), NOBODY)
    return facts.person if asker and event.root and event.root.from_me else asker


async def follow_dialogue(db: Database, facts: Facts, state: InboxState, refusal: Refused | None) -> None:
    """Whoever calls the bot starts a dialogue, and any other person's line ends it. Bots and commands do neither."""
    event = facts.event
    if event.private or not event.thread_root or event.sender.is_bot:
        return
    if facts.arrival.kind != "message" or state is InboxState.CONTROL:
        return
    if not refusal and calls_the_bot(event):
        facts.record = replace(facts.record, partner=facts.person)
        return
    before = await partner(db, facts)
    is_unwelcome = refusal and refusal.code in (Why.NOT_ALLOWED, Why.DENIED)
    after = before if before == facts.person and not is_unwelcome else NOBODY
    facts.record, facts.ends_dialogue = replace(facts.record, partner=after), after != before


def _chosen_quote(event: Incoming) -> Quote | None:
    """Slack gives a thread's root as the quote of every line in it, which says nothing about whom the line is for."""
    return event.quote if event.quote and event.quote.id != event.thread_root else None
