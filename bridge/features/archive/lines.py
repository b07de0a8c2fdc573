"""One thing that was said, and the two tables that hold such things."""

from dataclasses import dataclass
from typing import NamedTuple

from bridge.api import Row, message_labels
from channels.messages import Chat
from turnreply import paragraphs


class Shelf(NamedTuple):
    table: str
    text: str  # an expression for all of a row's words
    facts: str  # the columns that only one of the tables has

    @property
    def terms(self) -> str:
        return f"{self.table}_terms"

    @property
    def select(self) -> str:
        common = f"id, conversation, chat, message_id, person, author, at, {self.text} AS text"
        return f"SELECT {common}, {self.facts} FROM {self.table}"


TRANSCRIPT = Shelf("transcript", "text", "role, turn_id, person AS account")
OVERHEARD = Shelf("overheard_lines", "text || enclosed", "'user' AS role, NULL AS turn_id, account")
SHELVES = (TRANSCRIPT, OVERHEARD)


@dataclass(frozen=True, slots=True)
class Line:
    chat: Chat
    message_id: str | None
    person: str  # who wrote it, or whom the assistant was answering
    author: str | None  # a name; a private chat has none
    text: str
    at: float
    is_reply: bool = False  # by the assistant
    turn_id: str | None = None

    @property
    def labels(self) -> list[str]:
        own = message_labels(self.chat, self.message_id)[0] if self.message_id and not self.is_reply else self.turn_id
        return [label for label in (self.person, own) if label]


def words_of(row: Row) -> str:
    return "\n".join(paragraphs(row["text"])) if row["role"] == "assistant" else str(row["text"])


def decode(row: Row) -> Line:
    chat, is_reply = Chat.from_key(row["chat"]), row["role"] == "assistant"
    return Line(
        chat, row["message_id"], row["person"], row["author"], words_of(row), row["at"], is_reply, row["turn_id"]
    )
