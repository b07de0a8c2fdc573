"""Lines in the inbox that were not, by themselves, addressed to the bot."""

from bridge.storage.accounts import PERSON
from bridge.storage.database import Statement
from bridge.storage.inbox import OPEN
from channels.messages import Chat

_OVERHEARD = "conversation = ? AND state = 'overheard'"


def trim(conversation: str, kept: int) -> Statement:
    """Only the latest lines can become context, so the text of the others is not kept."""
    return Statement(
        f"UPDATE inbox SET state = 'ignored', reason = 'not addressed', payload = NULL WHERE {_OVERHEARD}"
        f" AND id <= (SELECT id FROM inbox WHERE {_OVERHEARD} ORDER BY id DESC LIMIT 1 OFFSET ?)",
        (conversation, conversation, kept),
    )


def untaken_from(account: str, chat: Chat, room: str | None, received_after: float, most: int) -> Statement:
    """The sender's latest messages that are overheard or still waiting, newest first."""
    theirs = (
        "SELECT * FROM inbox WHERE conversation IN (?, (SELECT conversation FROM chats WHERE chat = ?))"
        f" AND chat = ? AND kind = 'message' AND person = {PERSON} AND received_at > ?"
    )
    return Statement(
        f"{theirs} AND state = 'overheard' UNION ALL {theirs} AND {OPEN} ORDER BY id DESC LIMIT ?",
        (*(room and f"room:{room}", chat.key, chat.key, account, account, received_after) * 2, most),
    )


def address(request_id: int) -> Statement:
    return Statement("UPDATE inbox SET state = 'waiting' WHERE id = ? AND state = 'overheard'", (request_id,))
