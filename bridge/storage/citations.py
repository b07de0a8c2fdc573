"""Which stored messages hold words from elsewhere, so that those can be removed without a scan."""

import time
from collections.abc import Sequence

from bridge.storage.database import Database, Row, Statement, insert, marks
from channels.messages import Chat, Incoming

_MESSAGE = "event_id = ? AND chat = ? AND kind = 'message'"


def add(label: str, conversation: str, event: Incoming, *, forwarded: bool, **more: str) -> Statement:
    holder = {"conversation": conversation, "chat": event.chat.key, "event_id": event.id}
    return insert("citations", label=label, **holder, forwarded=int(forwarded), **more, at=time.time())


def looked_up(label: str, conversation: str, event: Incoming, fingerprints: str) -> Statement:
    """By the turn that answers the event."""
    return add(label, conversation, event, forwarded=False, looked_up=fingerprints)


def behind(chat: Chat, message_id: str) -> Statement:
    """The person and the turn behind a message, be it theirs or a bubble of the reply."""
    return Statement(
        f"SELECT person, CASE WHEN reason IS NULL THEN turn_id END AS turn_id FROM inbox WHERE {_MESSAGE}"
        " UNION ALL SELECT person, turn_id FROM outbox JOIN turns ON turns.id = turn_id"
        " WHERE outbox.chat = ? AND message_id = ?",
        (message_id, chat.key, chat.key, message_id),
    )


def author_of(platform: str, message_id: str) -> Statement:
    """For a forward, which does not say from which chat it comes."""
    return Statement(
        "SELECT person, NULL AS turn_id FROM inbox JOIN chats USING (chat)"
        " WHERE event_id = ? AND kind = 'message' AND platform = ?",
        (message_id, platform),
    )


def holders(chat: Chat, message_id: str, labels: Sequence[str]) -> Statement:
    """Each conversation that holds a message's words or the reply to it, with a label that they have there."""
    turn = f"SELECT turn_id FROM inbox WHERE {_MESSAGE} AND reason IS NULL"
    return Statement(
        f"SELECT conversation, label FROM citations WHERE label IN ({marks(labels)})"
        f" UNION SELECT conversation, label FROM citations WHERE label = ({turn} LIMIT 1)"
        f" UNION SELECT conversation, NULL FROM inbox WHERE {_MESSAGE} AND COALESCE(turn_id, payload) IS NOT NULL",
        (*labels, *(message_id, chat.key) * 2),
    )


async def of(db: Database, labels: Sequence[str]) -> list[Row]:
    return await db.read(f"SELECT * FROM citations WHERE label IN ({marks(labels)})", *labels)


async def requests(db: Database, conversation: str, labels: Sequence[str]) -> list[Row]:
    """The inbox rows that hold such words, or whose turns have looked them up."""
    return await db.read(
        "SELECT inbox.*, looked_up FROM citations JOIN inbox ON inbox.event_id = citations.event_id"
        f" AND inbox.chat = citations.chat AND inbox.conversation = citations.conversation"
        f" WHERE label IN ({marks(labels)}) AND citations.conversation = ? AND kind <> 'delete'",
        *labels,
        conversation,
    )


def drop(conversation: str, labels: Sequence[str]) -> Statement:
    sql = f"DELETE FROM citations WHERE label IN ({marks(labels)}) AND conversation = ?"
    return Statement(sql, (*labels, conversation))
