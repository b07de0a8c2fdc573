"""Notes whose words a message quotes or forwards, so that a deletion or an erasure can follow them there."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.engine.history.labels import forward_labels, home_of, message_labels, quote_labels
from bridge.engine.hooks.guards import guarded
from bridge.engine.intake.facts import Facts
from bridge.storage import citations, inbox
from bridge.storage.database import Database, Statement
from bridge.storage.states import InboxState
from bridge.storage.tables import StoredTable
from channels.messages import Incoming, Quote


async def note(db: Database, facts: Facts) -> list[Statement]:
    event = facts.event
    if event.kind != "message" or not (event.quote or event.root or event.forwards):
        return []
    event = replace(
        event,
        quote=event.quote and await _traced(db, event, event.quote),
        root=event.root and await _traced(db, event, event.root),
        forwards=tuple([await _traced(db, event, each, forwarded=True) for each in event.forwards]),
    )
    facts.arrival = replace(facts.arrival, event=event)
    quoted = {label for quote in (event.quote, event.root) if quote for label in quote_labels(event, quote)}
    return [
        citations.add(label, facts.conversation, event, forwarded=forwarded)
        for labels, forwarded in ((quoted, False), (forward_labels(event), True))
        for label in sorted(labels)
    ]


async def deletions(db: Database, tables: Sequence[StoredTable], facts: Facts) -> list[Statement]:
    """A request for each conversation that holds the words. Its text is their labels, one on each line."""
    event, labels = facts.event, {row["label"] for row in facts.holders if row["label"]}
    text = "\n".join(sorted(labels.union(message_labels(event.chat, event.target or ""))))
    statements = list[Statement]()
    for hook in filter(None, (table.on_deletion for table in tables)):
        with guarded(hook):
            statements += await hook(db, text.splitlines())
    for number, conversation in enumerate(sorted({row["conversation"] for row in facts.holders})):
        request = replace(event, id=f"{event.id} {number}" if number else event.id, text=text)
        statements.append(inbox.add(replace(facts.arrival, event=request), InboxState.CONTROL, conversation, ""))
    return statements


async def _traced(db: Database, event: Incoming, quote: Quote, *, forwarded: bool = False) -> Quote:
    """Adds what the platform does not say: whom the bot was answering, and who wrote a forward."""
    forwards = tuple([await _traced(db, event, each, forwarded=True) for each in quote.forwards])
    quote = replace(quote, forwards=forwards)
    if not quote.id or (quote.author_id and not quote.from_me and quote.id != event.thread_root):
        return quote
    (rows,) = await db.read_all(
        citations.author_of(event.chat.platform, quote.id)
        if forwarded
        else citations.behind(home_of(event, quote), quote.id)
    )
    found = {label for row in rows for label in (row["person"], row["turn_id"]) if label}
    return replace(quote, stands_for=tuple(sorted(found.union(quote.stands_for))))
