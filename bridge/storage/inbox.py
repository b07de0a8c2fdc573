"""Every event that arrived, under a key that makes repeats harmless."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bridge.common.secrets import storable
from bridge.storage.database import Database, Row, Statement, insert, marks, update
from bridge.storage.states import InboxState, transition
from channels.messages import Chat, Incoming

OVERHEARD_LINES = 8
MOST_SEARCHED = 200
OVERHEARD_SECONDS = 6 * 3600
OPEN = "state IN ('waiting', 'control')"  # word for word as in the index inbox_open, or SQLite would not use it
CHECK = "check"  # the kind of a request that nobody is waiting on, whose turn may stay quiet
DISMISS = "dismiss"  # the kind of a request to stop people's turns; its text names one on each line
DISCARD = "discard"  # the kind of a request to delete a private chat, with all that was said in it
RETRY_OF = "retry of "  # and a failed turn's id: the kind of a request that an admin has had asked again
_TALLY = "count(*) AS count, sum(id) AS sum"
_INCOMING = TypeAdapter(Incoming)
_to_json = json.JSONEncoder(ensure_ascii=False).encode  # pydantic's refuses a lone surrogate


@dataclass(frozen=True, slots=True)
class Request:
    """A stored event."""

    id: int
    kind: str  # the event's kind, or one of the engine's own
    state: InboxState
    person: str
    event: Incoming
    received_at: float
    overheard: bool = False
    admin: bool = False


def decode(row: Row) -> Request:
    event = _INCOMING.validate_json(row["payload"])
    overheard = InboxState.OVERHEARD in (row["state"], row["reason"])
    return Request(
        row["id"],
        row["kind"],
        InboxState(row["state"]),
        row["person"],
        event,
        row["received_at"],
        overheard,
        bool(row["admin"]),
    )


def readable(row: Row | None) -> Request | None:
    """None if it is missing, has no payload or is damaged."""
    with contextlib.suppress(ValueError):
        return decode(row) if row else None
    return None


def text_of(payload: str | None) -> str:
    with contextlib.suppress(ValueError):
        return _INCOMING.validate_json(payload or "").text
    return ""


def _encode(event: Incoming) -> str:
    return storable(_to_json(_INCOMING.dump_python(event, exclude_none=True)))


@dataclass(frozen=True, slots=True)
class Arrival:
    """An event with the rest of its key."""

    event: Incoming
    bot: str
    kind: str


def add(arrival: Arrival, state: InboxState, conversation: str, person: str, *, admin: bool = False) -> Statement:
    content = {"payload": _encode(arrival.event), "admin": int(admin)}
    name = arrival.event.sender.plain_name if state is InboxState.OVERHEARD else None
    return _add(arrival, state=state, conversation=conversation, person=person, sender_name=name, **content)


def ignore(arrival: Arrival, refusal: str, reason: str, person: str | None = None) -> Statement:
    name = arrival.event.sender.plain_name if person else None
    return _add(arrival, state=InboxState.IGNORED, refusal=refusal, reason=reason, person=person, sender_name=name)


def _add(arrival: Arrival, **columns: object) -> Statement:
    key = {"chat": arrival.event.chat.key, "event_id": arrival.event.id, "kind": arrival.kind, "bot": arrival.bot}
    return insert("inbox", "DO NOTHING", **key, **columns, received_at=time.time())


def find(arrival: Arrival) -> Statement:
    return Statement(
        "SELECT * FROM inbox WHERE chat = ? AND event_id = ? AND kind = ? AND bot = ?",
        (arrival.event.chat.key, arrival.event.id, arrival.kind, arrival.bot),
    )


async def of_event(db: Database, event_id: str, kind: str) -> Row | None:
    """For the engine's own events, whose ids are unique whatever id their chat had then."""
    return await db.read_row("SELECT * FROM inbox WHERE event_id = ? AND kind = ?", event_id, kind)


def open_requests(conversation: str, after: int) -> Statement:
    return Statement(
        f"SELECT * FROM inbox WHERE conversation = ? AND {OPEN} AND id > ? ORDER BY id", (conversation, after)
    )


def open_tally(conversation: str, through: int) -> Statement:
    return Statement(
        f"SELECT {_TALLY} FROM inbox WHERE conversation = ? AND {OPEN} AND id <= ?", (conversation, through)
    )


async def overheard_before(db: Database, conversation: str, request: Request) -> list[Request]:
    rows = await db.read(
        "SELECT * FROM inbox WHERE conversation = ? AND state = 'overheard' AND id < ? ORDER BY id DESC LIMIT ?",
        conversation,
        request.id,
        OVERHEARD_LINES,
    )
    return [decode(row) for row in reversed(rows) if row["received_at"] > request.received_at - OVERHEARD_SECONDS]


async def of_turn(db: Database, turn_id: str) -> list[Request]:
    rows = await db.read("SELECT * FROM inbox WHERE turn_id = ? AND payload IS NOT NULL ORDER BY id", turn_id)
    return [decode(row) for row in rows]


async def of_turns(db: Database, turn_ids: Sequence[str]) -> list[Row]:
    return await db.read(f"SELECT * FROM inbox WHERE turn_id IN ({marks(turn_ids)})", *turn_ids)


async def of_message(db: Database, conversation: str, chat: Chat, message_id: str) -> list[Row]:
    """Its own row, and one for each time that it was asked again, perhaps from a linked chat."""
    rows = await db.read("SELECT * FROM inbox WHERE event_id = ? AND kind NOT IN ('edit', 'delete')", message_id)
    here = [row for row in rows if row["conversation"] == conversation]
    people = {row["person"] for row in here if row["chat"] == chat.key}
    return [row for row in here if row["chat"] == chat.key or (row["kind"] != "message" and row["person"] in people)]


async def written_with(db: Database, conversation: str, word: str) -> list[Row]:
    """The latest requests that may have this word, which is in lower-case ASCII. It scans the table."""
    sql = "SELECT * FROM inbox WHERE conversation = ? AND lower(payload) LIKE ? ORDER BY id DESC LIMIT ?"
    return await db.read(sql, conversation, f"%{word}%", MOST_SEARCHED)


def take(request: Request, turn_id: str) -> Statement:
    reason = InboxState.OVERHEARD if request.overheard else None
    return transition(InboxState.TAKEN, "id", request.id, turn_id=turn_id, reason=reason)


def rewrite(request: Request, event: Incoming) -> Statement:
    return update("inbox", "id", request.id, payload=_encode(event))


def drop(request_id: int) -> Statement:
    return Statement("DELETE FROM inbox WHERE id = ?", (request_id,))


def close(request: Request, reason: str) -> Statement:
    return transition(InboxState.DONE, "id", request.id, reason=reason, payload=None)


def add_where_busy(dismissal: Incoming, people: Sequence[str]) -> Statement:
    """Adds it to each conversation in which they have a request or a turn, and returns those."""
    theirs = f"person IN ({marks(people)})"
    return Statement(
        "INSERT INTO inbox (chat, event_id, kind, bot, state, conversation, person, payload, received_at)"
        " SELECT ?, ? || conversation, ?, '', 'control', conversation, '', ?, ? FROM ("
        f"SELECT conversation FROM inbox WHERE {OPEN} AND {theirs}"
        f" UNION SELECT conversation FROM turns WHERE state <> 'finished' AND {theirs}) AS busy RETURNING conversation",
        (dismissal.chat.key, dismissal.id, DISMISS, _encode(dismissal), dismissal.sent_at, *people, *people),
    )


def close_theirs(people: Sequence[str], reason: str) -> Statement:
    """Their messages and commands that wait, and the overheard lines that a turn would be shown."""
    theirs = f"person IN ({marks(people)})"
    return Statement(
        "UPDATE inbox SET state = 'done', reason = ?, payload = NULL WHERE id IN ("
        f"SELECT id FROM inbox WHERE {OPEN} AND {theirs}"
        f" UNION SELECT id FROM inbox WHERE state = 'overheard' AND {theirs})",
        (reason, *people, *people),
    )


def close_earlier(conversation: str, request: Request, reason: str) -> Statement:
    """The messages that wait from before the request. Returns whose they were."""
    return Statement(
        "UPDATE inbox SET state = 'done', reason = ?, payload = NULL"
        f" WHERE conversation = ? AND {OPEN} AND id < ? RETURNING person",
        (reason, conversation, request.id),
    )


def forget_overheard(conversation: str, before: int) -> Statement:
    return Statement(
        "UPDATE inbox SET state = 'ignored', reason = 'not addressed', payload = NULL"
        " WHERE conversation = ? AND state = 'overheard' AND id < ?",
        (conversation, before),
    )


async def open_tallies(db: Database) -> dict[str, tuple[int, int]]:
    """For each conversation with open requests, figures that change when those do."""
    rows = await db.read(f"SELECT conversation, {_TALLY} FROM inbox WHERE {OPEN} GROUP BY conversation")
    return {row["conversation"]: (row["count"], row["sum"]) for row in rows}


async def count_open(db: Database, chat: Chat) -> int:
    return int((await db.read(f"SELECT count(*) AS count FROM inbox WHERE chat = ? AND {OPEN}", chat.key))[0]["count"])
