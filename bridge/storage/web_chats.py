"""What the web page reads of a chat, and the notes that it keeps beside the transcript."""

from pydantic_core import to_json

from bridge.storage.database import Database, Row, Statement, insert
from bridge.storage.inbox import OPEN
from channels.messages import Chat, Outgoing

NOTES_KEPT = 100  # in each chat
RECENT_ROWS = 500  # a turn's rows are read as soon as they are written, so they are among these


async def history(db: Database, conversation: str, before: int, most: int) -> list[Row]:
    """Newest first."""
    return await db.read(
        "SELECT * FROM transcript WHERE conversation = ? AND id < ? ORDER BY id DESC LIMIT ?",
        conversation,
        before,
        most,
    )


async def recent_rows(db: Database, turn_id: str, role: str) -> list[Row]:
    return await db.read(
        "SELECT * FROM transcript WHERE id IN (SELECT id FROM transcript"
        " WHERE conversation = (SELECT conversation FROM turns WHERE id = ?) ORDER BY id DESC LIMIT ?)"
        " AND turn_id = ? AND role = ? ORDER BY id",
        *(turn_id, RECENT_ROWS, turn_id, role),
    )


async def unfinished(db: Database, conversation: str) -> list[list[Row]]:
    """The live turns, and the messages that wait for one. Those of a linked chat elsewhere are left out."""
    here = "conversation = ? AND chat LIKE 'web:%'"
    return await db.read_all(
        Statement(f"SELECT id, state FROM turns WHERE {here} AND state <> 'finished'", (conversation,)),
        Statement(
            f"SELECT * FROM inbox WHERE {here} AND {OPEN} ORDER BY id LIMIT 50",
            (conversation,),
        ),
    )


async def progress(db: Database, chat: Chat, event_id: str) -> Row:
    """Where one message stands."""
    (row,) = await db.read(
        "SELECT inbox.state, turn_id, turns.state AS turn_state, EXISTS (SELECT 1 FROM turns AS ahead"
        " WHERE ahead.conversation = inbox.conversation AND ahead.state <> 'finished'"
        " AND ahead.state = 'asking') AS held"
        " FROM inbox LEFT JOIN turns ON turns.id = turn_id WHERE event_id = ? AND inbox.chat = ? AND kind = 'message'",
        event_id,
        chat.key,
    )
    return row


async def latest_parcel(db: Database) -> int:
    return int((await db.read("SELECT COALESCE(max(id), 0) AS id FROM outbox"))[0]["id"])


async def said_since(db: Database, chat: Chat, parcel: int) -> list[Row]:
    """What the engine has sent or is sending in its own words."""
    return await db.read(
        "SELECT state, text FROM outbox LEFT JOIN web_notes USING (nonce)"
        " WHERE id > ? AND outbox.chat = ? AND turn_id IS NULL AND kind = 'send' ORDER BY id",
        parcel,
        chat.key,
    )


async def is_reply(db: Database, nonce: str) -> bool:
    return bool(await db.read("SELECT 1 FROM outbox WHERE nonce = ? AND subject = turn_id", nonce))


def add_note(chat: Chat, person: str, message: Outgoing) -> list[Statement]:
    key = chat.parent.key
    content = {"text": message.bubble.text, "buttons": to_json(message.buttons).decode(), "at": message.created_at}
    return [
        insert("web_notes", "DO NOTHING", nonce=message.nonce, chat=key, person=person, **content),
        Statement(
            "DELETE FROM web_notes WHERE chat = ? AND buttons = '[]'"
            " AND at < (SELECT at FROM web_notes WHERE chat = ? ORDER BY at DESC LIMIT 1 OFFSET ?)",
            (key, key, NOTES_KEPT - 1),
        ),
    ]


def change_note(nonce: str, message: Outgoing) -> Statement:
    content = message.bubble.text, to_json(message.buttons).decode()
    return Statement("UPDATE web_notes SET text = ?, buttons = ? WHERE nonce = ?", (*content, nonce))


async def note(db: Database, nonce: str) -> list[Row]:
    return await db.read("SELECT * FROM web_notes WHERE nonce = ?", nonce)


async def notes(db: Database, chat: Chat, start: float, end: float) -> list[Row]:
    return await db.read(
        "SELECT * FROM web_notes WHERE chat = ? AND at >= ? AND at < ? ORDER BY at", chat.key, start, end
    )


async def question(db: Database, chat: Chat, turn_id: str) -> Row | None:
    """The turn's first request for approval that is still open."""
    rows = await db.read(
        "SELECT text, buttons FROM web_notes JOIN outbox USING (nonce)"
        " WHERE web_notes.chat = ? AND buttons <> '[]' AND turn_id = ? ORDER BY id LIMIT 1",
        chat.parent.key,
        turn_id,
    )
    return rows[0] if rows else None


async def time_of(db: Database, row_id: int) -> float | None:
    rows = await db.read("SELECT at FROM transcript WHERE id = ?", row_id)
    return rows[0]["at"] if rows else None
