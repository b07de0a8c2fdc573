"""Accounts that are one person."""

import time
from collections.abc import Sequence

from bridge.api import ChatRecord, Database, Row, Statement, StoredTable, chats, insert, marks, upsert
from channels.messages import Chat


def offer(person: str, digest: str, chat: Chat, locale: str | None, lasts: float) -> Statement:
    """A new code replaces the person's last one."""
    about = {"digest": digest, "chat": chat.key, "locale": locale, "expires_at": time.time() + lasts}
    return upsert("link_codes", "person", person=person, **about)


async def spend(db: Database, digest: str) -> Row | None:
    (rows,) = await db.write(Statement("DELETE FROM link_codes WHERE digest = ? RETURNING *", (digest,)))
    return rows[0] if rows and rows[0]["expires_at"] > time.time() else None


async def of_person(db: Database, person: str) -> list[Row]:
    return await db.read("SELECT * FROM links WHERE person = ? ORDER BY account", person)


def join(account: str, record: ChatRecord, person: str, first: ChatRecord) -> list[Statement]:
    about = {"first_chat": first.chat.key, "chat": record.chat.key, "former_conversation": record.conversation}
    link = insert("links", account=account, person=person, **about)
    return [link, chats.attach(record.chat, first.conversation), _withdraw_code(account)]


def leave(link: Row) -> list[Statement]:
    gone = Statement("DELETE FROM links WHERE account = ?", (link["account"],))
    return [
        gone,
        _withdraw_code(link["person"]),
        chats.attach(Chat.from_key(link["chat"]), link["former_conversation"]),
    ]


def _withdraw_code(person: str) -> Statement:
    return Statement("DELETE FROM link_codes WHERE person = ?", (person,))


async def _detach_chats(db: Database, names: Sequence[str]) -> list[Statement]:
    linked = await db.read(f"SELECT chat FROM links WHERE person IN ({marks(names)})", *names)
    return [chats.attach(Chat.from_key(row["chat"]), row["chat"]) for row in linked]


TABLES = [
    StoredTable("link_codes", "person", exported=False),  # it holds live codes
    StoredTable("links", "account", before_erasure=_detach_chats),
]
