"""Erases a person. Nothing that has to scan for their rows holds up the turns of others."""

import time
from collections.abc import Iterator, Mapping, Sequence

from bridge.storage.database import Database, Statement
from bridge.storage.inbox import OPEN
from bridge.storage.personal import among
from bridge.storage.purging import Purge, in_groups, purge
from bridge.storage.tables import StoredTable

CONVERSATIONS_AT_ONCE = 10_000  # a statement takes about 32,000 values

# Keys of events stay for their usual three days, or catch-up would fetch and answer the messages again.
_KEY_ONLY = "state = 'ignored', reason = 'erased', payload = NULL, turn_id = NULL, person = NULL, conversation = NULL"
_SETTLED = f"NOT {OPEN} AND NOT EXISTS (SELECT 1 FROM turns WHERE turns.id = turn_id AND turns.state <> 'finished')"


def from_conversation(conversation: str, names: Sequence[str]) -> list[Statement]:
    """What the conversation could still act on or remember. Indexes find all of it."""
    theirs, params = f"conversation = ? AND {among(names)}", (conversation, *names)
    return [
        Statement(f"DELETE FROM transcript WHERE {theirs} AND role <> 'marker'", params),
        Statement(f"UPDATE transcript SET person = '' WHERE {theirs}", params),
        Statement(
            "UPDATE turns SET state = 'finished', ending = 'stopped', stale = 1, checkpoint = NULL, finished_at = ?"
            f" WHERE {theirs} AND state <> 'finished'",
            (time.time(), *params),
        ),
        Statement(f"UPDATE inbox SET {_KEY_ONLY} WHERE {theirs} AND {OPEN}", params),
        Statement(f"UPDATE inbox SET {_KEY_ONLY} WHERE {theirs} AND state = 'overheard'", params),
        Statement("DELETE FROM damaged_snapshots WHERE conversation = ?", (conversation,)),
    ]


async def erase_rest(
    db: Database, names: Sequence[str], conversations: Mapping[str, bool], tables: Sequence[StoredTable]
) -> None:
    """After `from_conversation`. A row goes after those that are found by it, so a second try finishes a first."""
    for rule in (*_in_conversations(conversations), *_of_turns(names)):
        await purge(db, rule)
    for table in tables:
        if table.before_erasure:
            await db.write(*await table.before_erasure(db, names))
        if table.personal:
            await purge(db, Purge(table.name, table.key, among(names), names))


def _in_conversations(conversations: Mapping[str, bool]) -> Iterator[Purge]:
    for some in in_groups(conversations, CONVERSATIONS_AT_ONCE):
        # Other people's messages may quote them. The transcript keeps those, without the quotes.
        answered = f"{among(some, 'conversation')} AND payload IS NOT NULL AND turn_id IS NOT NULL AND {_SETTLED}"
        yield Purge("inbox", "id", answered, some, "payload = NULL")
    for some in in_groups((key for key, is_theirs in conversations.items() if is_theirs), CONVERSATIONS_AT_ONCE):
        private = among(some, "conversation")
        yield Purge("outbox", "id", f"EXISTS (SELECT 1 FROM chats WHERE chats.chat = outbox.chat AND {private})", some)
        yield Purge("transcript", "id", private, some)
        yield Purge("snapshots", "conversation", private, some)
        # The cursor stays, for the same reason as the keys.
        chosen = f"{private} AND (conversation <> chat OR COALESCE(mode, persona, model) IS NOT NULL)"
        yield Purge("chats", "chat", chosen, some, "conversation = chat, mode = NULL, persona = NULL, model = NULL")


def _of_turns(names: Sequence[str]) -> Iterator[Purge]:
    """A turn that is unfinished by now was asked for after the erasure."""
    finished = f"{among(names)} AND turns.state = 'finished'"
    yield Purge("outbox", "id", f"EXISTS (SELECT 1 FROM turns WHERE turns.id = turn_id AND {finished})", names)
    yield Purge("turns", "id", finished, names)
    yield Purge("inbox", "id", f"{among(names)} AND {_SETTLED}", names, _KEY_ONLY)
