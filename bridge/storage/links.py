"""Accounts that are one person."""

import time

from bridge.storage import memories, reminders
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Row, Statement, insert, update, upsert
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


def join(account: str, name: str, chat: Chat, person: str, first: ChatRecord) -> list[Statement]:
    """The account's role is not touched: rights stay with the account that has them."""
    return [
        Statement(
            "INSERT INTO links (account, person, first_chat, chat, former_conversation)"
            " SELECT ?, ?, ?, chat, conversation FROM chats WHERE chat = ?",
            (account, person, first.chat.key, chat.key),
        ),
        insert(
            "accounts", "(account) DO UPDATE SET person = excluded.person", account=account, person=person, name=name
        ),
        update("chats", "chat", chat.key, conversation=first.conversation),
        Statement("DELETE FROM link_codes WHERE person = ?", (account,)),
        *memories.merge(account, person),
        *reminders.merge(account, person),
    ]


def leave(link: Row, *, alone_on_platform: bool) -> list[Statement]:
    """The account takes back what was made in its own chats, and keeps the time zone that its reminders go by."""
    account, chat = link["account"], Chat.from_key(link["chat"])
    own = f"{chat.platform}:" if alone_on_platform else f"{chat.parent.key}/"
    take_back = "UPDATE {} SET person = ? WHERE person = ? AND substr(chat || '/', 1, ?) = ?"
    return [
        Statement("DELETE FROM links WHERE account = ?", (account,)),
        Statement("DELETE FROM link_codes WHERE person = ?", (link["person"],)),
        update("accounts", "account", account, person=account),
        update("chats", "chat", chat.key, conversation=link["former_conversation"]),
        Statement(
            "INSERT INTO time_zones (person, zone) SELECT ?, zone FROM time_zones WHERE person = ?"
            " ON CONFLICT DO NOTHING",
            (account, link["person"]),
        ),
        *(
            Statement(take_back.format(table), (account, link["person"], len(own), own))
            for table in ("memories", "reminders")
        ),
    ]
