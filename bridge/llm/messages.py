"""The model's messages as typed parts, in no provider's format, and the rules that keep a history valid."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import from_json
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

NOT_RUN = "This call was not run."
NOTICE_NOTE = "[The message above got this notice from the chat software, not from you: {}]\n[Next message:]"
BYTES_PER_TOKEN = 3  # below the usual figure for prose, so that estimates err towards compacting


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    SYSTEM = "system"


class TextKind(StrEnum):
    SAID = "said"  # by its author, or by the model
    QUOTED = "quoted"
    OVERHEARD = "overheard"  # said in the chat, but not to the bot
    NOTE = "note"  # from the engine to the model
    NOTICE = "notice"  # from the engine to the person, in place of an answer or beside it
    SUMMARY = "summary"
    KEPT = "kept"  # beside a summary: words of its exchanges that are stored nowhere else


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """None stands for "not known", as in an imported history, or for "does not apply"."""

    author: str | None = None  # a person or an account, such as "telegram:123"
    source: str | None = None  # the message that it came from; see `source_of`
    at: float | None = None
    audience: str | None = None  # whose turns alone may see it, or for a text its state; else everyone's may
    cites: tuple[str, ...] | None = None  # the labels of other words in it, as in a forward or a summary
    state: dict[str, Any] | None = None  # what a provider wants back untouched; see `WireFormat.as_state`


@dataclass(frozen=True, slots=True)
class Text(Part):
    text: str
    kind: TextKind = TextKind.SAID
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class FileRef(Part):
    """A stored picture, or a document's stored text."""

    id: str
    name: str
    image: bool
    tokens: int
    type: Literal["file"] = "file"


@dataclass(frozen=True, slots=True)
class Reasoning(Part):
    text: str
    type: Literal["reasoning"] = "reasoning"


@dataclass(frozen=True, slots=True)
class ToolCall(Part):
    id: str
    name: str
    arguments: str  # JSON
    type: Literal["call"] = "call"

    @property
    def as_object(self) -> dict[str, Any]:
        """Empty if the arguments are no JSON object, as may be so in an imported history."""
        try:
            return arguments if isinstance(arguments := from_json(self.arguments, allow_inf_nan=False), dict) else {}
        except ValueError:
            return {}


@dataclass(frozen=True, slots=True)
class CallResult(Part):
    call_id: str
    text: str
    type: Literal["result"] = "result"


AnyPart = Annotated[Text | FileRef | Reasoning | ToolCall | CallResult, Field(discriminator="type")]


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    parts: tuple[AnyPart, ...]  # a tool's message has its result, and then any pictures
    turn: str | None = None  # on the user message that opens an exchange
    internal: Literal[True] | None = None  # it is dropped when the turn ends
    told: tuple[str, ...] | None = None  # beside `turn`: keys of what the person knows that the model went without
    vouched: tuple[str, ...] | None = None  # beside `turn`: digests of the addresses that its tools vouched for

    @property
    def text(self) -> str:
        """As the model reads it."""
        if len(self.parts) == 1 and isinstance(part := self.parts[0], Text) and part.kind is not TextKind.OVERHEARD:
            return part.text
        texts = (part for part in self.parts if isinstance(part, Text | CallResult))
        paragraphs = []
        for overheard, group in groupby(texts, lambda part: isinstance(part, Text) and part.kind is TextKind.OVERHEARD):
            lines = [part.text for part in group]
            paragraphs += (
                ["\n".join(["[Said in the chat just before, not to you]", *lines, "[End]"])] if overheard else lines
            )
        return "\n\n".join(paragraphs)

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def files(self) -> list[FileRef]:
        return [part for part in self.parts if isinstance(part, FileRef)]

    @property
    def call_id(self) -> str | None:
        """Of the call that it answers."""
        return part.call_id if self.parts and isinstance(part := self.parts[0], CallResult) else None

    @property
    def is_summary(self) -> bool:
        return any(isinstance(part, Text) and part.kind is TextKind.SUMMARY for part in self.parts)


class PartialToolUse(TypedDict):
    """A call that the model was still writing."""

    id: str
    name: str
    input: Any


def source_of(chat_key: str, message_id: str) -> str:
    return f"{chat_key}#{message_id}"


def user(text: str, kind: TextKind = TextKind.SAID) -> Message:
    return Message(Role.USER, (Text(text, kind),))


def internal(text: str) -> Message:
    return Message(Role.USER, (Text(text, TextKind.NOTE),), internal=True)


def result(call_id: str, text: str, pictures: Iterable[FileRef] = ()) -> Message:
    return Message(Role.TOOL, (CallResult(call_id, text), *pictures))


def files_in(messages: Iterable[Message]) -> list[FileRef]:
    return [part for message in messages for part in message.parts if part.type == "file"]


def estimate_tokens(messages: Iterable[Message], system: str | None = None) -> int:
    size, tokens = (0, 0) if system is None else (len(system.encode()), 4)
    for message in messages:
        tokens += 4
        for part in message.parts:
            if part.type == "file":
                tokens += part.tokens
            elif part.type == "call":
                size += len(part.arguments) + 60
            else:
                size += len(part.text) if part.text.isascii() else len(part.text.encode())
    return tokens + size // BYTES_PER_TOKEN


def exchanges(messages: Iterable[Message]) -> list[list[Message]]:
    """Groups that each start at a user message, so that no cut falls between a call and its result."""
    groups: list[list[Message]] = []
    for message in messages:
        if message.role is Role.USER or not groups:
            groups.append([])
        groups[-1].append(message)
    return groups


def repaired(messages: Iterable[Message]) -> Iterator[Message]:
    """Every call gets exactly one result, straight after it, and no assistant message is empty."""
    waiting: list[str] = []
    for message in messages:
        if message.role is Role.TOOL:
            if (call_id := message.call_id) in waiting:
                waiting.remove(call_id)
                yield message
            continue
        if waiting:
            yield from (result(call_id, NOT_RUN) for call_id in waiting)
        is_reply = message.role is Role.ASSISTANT
        waiting = [part.id for part in message.parts if part.type == "call"] if is_reply else []
        if waiting or not is_reply or message.text.strip():
            yield message
    yield from (result(call_id, NOT_RUN) for call_id in waiting)


def with_notices_apart(messages: Iterable[Message]) -> list[Message]:
    """A notice becomes a note on the user's side. On its own side a small model copies it, and any mark around it."""
    apart, notice = list[Message](), TextKind.NOTICE
    for message in messages:
        for part in message.parts:
            if part.type == "text" and part.kind is notice:
                apart += _said_and_note(message)
                break
        else:
            apart.append(message)
    return apart


def _said_and_note(message: Message) -> tuple[Message, Message]:
    notices = [part for part in message.parts if isinstance(part, Text) and part.kind is TextKind.NOTICE]
    text = "\n\n".join(part.text for part in notices).replace("<p>", "").replace("</p>", "")
    said = replace(message, parts=tuple(part for part in message.parts if part not in notices))
    return said, user(NOTICE_NOTE.format(text), TextKind.NOTE)


def without_calls(messages: Iterable[Message]) -> list[Message]:
    """Only what was said: no calls, results or reasoning, and nothing else that a provider may refuse."""
    plain: list[Message] = []
    for message in messages:
        if message.role is Role.ASSISTANT:
            earlier = plain.pop().parts if plain and plain[-1].role is Role.ASSISTANT else ()
            if said := (
                *earlier,
                *(replace(part, state=None, audience=None) for part in message.parts if isinstance(part, Text)),
            ):
                plain.append(replace(message, parts=said))
        elif message.role is not Role.TOOL:
            plain.append(message)
    return plain


def without_results(messages: Iterable[Message]) -> list[Message]:
    return [message for message in messages if message.role is not Role.TOOL]


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n[Cut here: {len(text) - most} more characters.]"
