"""Lines in the inbox that were not, by themselves, addressed to the bot."""

from bridge.storage.accounts import PERSON
from bridge.storage.database import Row, Statement
from bridge.storage.inbox import OPEN
from bridge.storage.states import InboxState, transition
from channels.messages import Chat

_OVERHEARD = "conversation = ? AND state = 'overheard'"
_NOT_ADDRESSED = (InboxState.OVERHEARD, "not addressed")
_THEIRS = f"conversation IN (?, (SELECT conversation FROM chats WHERE chat = ?)) AND chat = ? AND person = {PERSON}"


def trim(conversation: str, kept: int) -> Statement:
    """Only the latest lines can become context, so the text of the others is not kept."""
    return Statement(
        f"UPDATE inbox SET state = 'ignored', reason = 'not addressed', payload = NULL WHERE {_OVERHEARD}"
        f" AND id <= (SELECT id FROM inbox WHERE {_OVERHEARD} ORDER BY id DESC LIMIT 1 OFFSET ?)",
        (conversation, conversation, kept),
    )


def untaken_from(account: str, chat: Chat, routed_to: str | None, received_after: float, most: int) -> Statement:
    """The sender's latest messages that are overheard or still waiting, newest first."""
    theirs = f"SELECT * FROM inbox WHERE {_THEIRS} AND kind = 'message' AND received_at > ?"
    return Statement(
        f"{theirs} AND state = 'overheard' UNION ALL {theirs} AND {OPEN} ORDER BY id DESC LIMIT ?",
        (*(*_theirs(account, chat, routed_to), received_after) * 2, most),
    )


def latest_unanswered(account: str, chat: Chat, routed_to: str | None) -> Statement:
    """The sender's latest message to the bot that is waiting, or whose turn is unfinished."""
    unfinished = f"SELECT id FROM turns WHERE {_THEIRS} AND state <> 'finished'"
    return Statement(
        f"SELECT * FROM inbox WHERE {_THEIRS} AND {OPEN} AND state = 'waiting' AND kind = 'message'"
        f" UNION ALL SELECT * FROM inbox WHERE turn_id IN ({unfinished}) AND kind = 'message' AND reason IS NULL"
        " ORDER BY id DESC LIMIT 1",
        _theirs(account, chat, routed_to) * 2,
    )


def was_not_addressed(row: Row) -> bool:
    """Whether the line is still kept, has been given to a turn as context, or is forgotten."""
    return not row["refusal"] and (row["state"] == InboxState.OVERHEARD or row["reason"] in _NOT_ADDRESSED)


def _theirs(account: str, chat: Chat, routed_to: str | None) -> tuple[str | None, ...]:
    return routed_to, chat.key, chat.key, account, account


def address(request_id: int) -> Statement:
    return transition(InboxState.WAITING, "id", request_id)
