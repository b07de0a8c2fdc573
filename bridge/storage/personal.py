"""Everything that is stored about one person, for export and erasure. Their linked accounts count as them."""

from collections.abc import Sequence

from bridge.storage import accounts
from bridge.storage.database import Database, Row, Statement
from bridge.storage.relayed import ID_LENGTH

# Every table with a `person` column is in one of these two.
IN_CONVERSATIONS = ("transcript", "turns", "inbox")
STANDING_ALONE = (
    "files",
    "memories",
    "time_zones",
    "reminders",
    "relayed",
    "web_notes",
    "usage",
    "minutes",
    "limits_told",
    "pairing_requests",
    "link_codes",
    "links",
    "accounts",
)


def _among(names: Sequence[str], column: str = "person") -> str:
    return f"{column} IN ({', '.join('?' * len(names))})"


async def names(db: Database, account: str) -> list[str]:
    sql = f"SELECT account FROM accounts WHERE person = {accounts.PERSON} UNION SELECT {accounts.PERSON}"
    return [row["account"] for row in await db.read(sql, *(account,) * 4)]


async def rows(db: Database, table: str, names: Sequence[str]) -> list[Row]:
    order = " ORDER BY id" if table in ("transcript", "inbox") else ""
    return await db.read(f"SELECT * FROM {table} WHERE {_among(names)}{order}", *names)


async def conversations(db: Database, names: Sequence[str]) -> dict[str, bool]:
    """Each conversation that may remember the person's words, and whether it is theirs alone."""
    spoken_in = " UNION ".join(
        f"SELECT conversation, chat FROM {table} WHERE {_among(names)}" for table in IN_CONVERSATIONS
    )
    # An account that was linked for a while has spoken as this person in its own threads.
    others = (
        f"SELECT 1 FROM transcript WHERE conversation = found.conversation AND person <> '' AND NOT {_among(names)}"
    )
    found = await db.read(
        f"SELECT conversation, private, EXISTS ({others}) AS shared FROM ("
        f"SELECT spoken.conversation, private FROM ({spoken_in}) AS spoken LEFT JOIN chats USING (chat)"
        # A thread starts with the exchange that it hangs from.
        " UNION SELECT chats.conversation, private FROM inbox JOIN chats ON chats.chat = inbox.chat || '/' || event_id"
        f" WHERE {_among(names)}"
        " UNION SELECT chats.conversation, private FROM turns JOIN outbox ON turn_id = turns.id"
        f" JOIN chats ON chats.chat = outbox.chat || '/' || message_id WHERE {_among(names)}"
        # Retention may have left no row in a private chat.
        f" UNION SELECT conversation, private FROM chats WHERE {_among(names, 'account')}) AS found",
        *list(names) * (len(IN_CONVERSATIONS) + 4),
    )
    return {row["conversation"]: bool(row["private"] and not row["shared"]) for row in found}


def erase_in(conversation: str, names: Sequence[str]) -> list[Statement]:
    """Keys of events stay for their usual three days, or catch-up would fetch and answer the messages again."""
    theirs, params = f"conversation = ? AND {_among(names)}", (conversation, *names)
    return [
        Statement(f"DELETE FROM outbox WHERE turn_id IN (SELECT id FROM turns WHERE {theirs})", params),
        Statement(f"DELETE FROM transcript WHERE {theirs} AND role <> 'marker'", params),
        Statement(f"UPDATE transcript SET person = '' WHERE {theirs}", params),
        Statement(f"DELETE FROM turns WHERE {theirs}", params),
        Statement(
            "UPDATE inbox SET state = 'ignored', reason = 'erased', payload = NULL, turn_id = NULL, person = NULL,"
            f" conversation = NULL WHERE {theirs}",
            params,
        ),
        # Other people's messages may quote them. The transcript keeps those, without the quotes.
        Statement(
            "UPDATE inbox SET payload = NULL WHERE turn_id IN"
            " (SELECT id FROM turns WHERE conversation = ? AND state = 'finished')",
            (conversation,),
        ),
        Statement("DELETE FROM damaged_snapshots WHERE conversation = ?", (conversation,)),
    ]


def drop_private(conversation: str) -> list[Statement]:
    its_chats = "SELECT chat FROM chats WHERE conversation = ?"
    return [
        Statement(f"DELETE FROM outbox WHERE chat IN ({its_chats})", (conversation,)),
        *(
            Statement(f"DELETE FROM {table} WHERE conversation = ?", (conversation,))
            for table in ("transcript", "snapshots")
        ),
        # The cursor stays, for the same reason as the keys.
        Statement(
            "UPDATE chats SET conversation = chat, mode = NULL, persona = NULL, model = NULL WHERE conversation = ?",
            (conversation,),
        ),
    ]


def erase_rest(names: Sequence[str]) -> list[Statement]:
    """An unsent copy stays if other people's messages have been merged into it."""
    copies = (
        f"SELECT id FROM relayed WHERE {_among(names)} EXCEPT SELECT carrier FROM relayed WHERE NOT {_among(names)}"
    )
    unsent = f"state = 'pending' AND substr(nonce, 1, {ID_LENGTH}) IN ({copies})"
    return [
        Statement(f"DELETE FROM outbox WHERE {unsent}", (*names, *names)),
        Statement(
            f"UPDATE chats SET conversation = chat WHERE chat IN (SELECT chat FROM links WHERE {_among(names)})", names
        ),
        *(Statement(f"DELETE FROM {table} WHERE {_among(names)}", names) for table in STANDING_ALONE),
    ]
