"""Which of a person's own rows may be seen from a chat."""

from dataclasses import dataclass
from typing import Any

from bridge.storage.chats import ChatRecord
from bridge.storage.database import Statement, marks
from channels.messages import Chat


@dataclass(frozen=True, slots=True)
class Scope:
    """In private, all of them. In a group, only those made there.

    A thread also sees its parent's, but not the other way round, since a thread can have fewer readers.
    """

    person: str
    record: ChatRecord

    @property
    def places(self) -> tuple[str, ...]:
        chat = self.record.chat
        return chat.key, chat.parent.key, Chat(chat.platform, self.record.former_id or chat.id).key

    def narrow(self, sql: str, *params: Any) -> Statement:
        """Fills in `{visible}`, which must come before any other placeholder."""
        if self.record.private:
            return Statement(sql.format(visible="person = ?"), (self.person, *params))
        return Statement(sql.format(visible="person = ? AND chat IN (?, ?, ?)"), (self.person, *self.places, *params))

    def insert(self, table: str, most: int, **columns: Any) -> Statement:
        """Returns a row, unless the person has `most` already or this one is a repeat."""
        columns |= {"person": self.person, "chat": self.record.chat.key}
        return Statement(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {marks(columns)}"
            f" WHERE (SELECT count(*) FROM {table} WHERE person = ?) < ? ON CONFLICT DO NOTHING RETURNING 1",
            (*columns.values(), self.person, most),
        )


def take_back(table: str, account: str, person: str, own_chats: str) -> list[Statement]:
    """A `StoredTable.split` for a table with the column `chat`: rows made in the account's own chats go with it."""
    sql = f"UPDATE {table} SET person = ? WHERE person = ? AND substr(chat || '/', 1, ?) = ?"
    return [Statement(sql, (account, person, len(own_chats), own_chats))]
