"""The model's messages, in the OpenAI format with a few keys of our own, and the rules that keep them valid."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

NOT_RUN = "This call was not run."
BYTES_PER_TOKEN = 3  # below the usual figure for prose, so that estimates err towards compacting


class Function(TypedDict):
    name: str
    arguments: str


class ToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: Function
    extra_content: NotRequired[Any]  # a provider's signature, which it wants back


class PartialToolUse(TypedDict):
    id: str
    name: str
    input: Any


class FileRef(TypedDict):
    id: str
    name: str
    image: bool
    tokens: int


class Message(TypedDict):
    role: Literal["user", "assistant", "tool", "system"]
    content: str | None
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]
    reasoning_content: NotRequired[str]  # kept only until the turn ends
    turn: NotRequired[str]  # on the user message that opens an exchange
    files: NotRequired[list[FileRef]]
    internal: NotRequired[bool]  # said to the model by the engine, and dropped when the turn ends


def estimate_tokens(messages: Iterable[Message]) -> int:
    size = tokens = 0
    for message in messages:
        size += len((message["content"] or "").encode())
        tokens += 4
        if "tool_calls" in message:
            size += sum(len(call["function"]["arguments"]) + 60 for call in message["tool_calls"])
        if "files" in message:
            tokens += sum(file["tokens"] for file in message["files"])
    return tokens + size // BYTES_PER_TOKEN


def exchanges(messages: Iterable[Message]) -> list[list[Message]]:
    """Groups that each start at a user message, so that no cut falls between a call and its result."""
    groups: list[list[Message]] = []
    for message in messages:
        if message["role"] == "user" or not groups:
            groups.append([])
        groups[-1].append(message)
    return groups


def result(call_id: str, text: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def repaired(messages: Iterable[Message]) -> Iterator[Message]:
    """Every call gets exactly one result, straight after it, and no assistant message is empty."""
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if (call_id := message.get("tool_call_id")) in waiting:
                waiting.remove(call_id)
                yield message
            continue
        if waiting:
            yield from (result(call_id, NOT_RUN) for call_id in waiting)
        waiting = [call["id"] for call in message.get("tool_calls", ())] if message["role"] == "assistant" else []
        if waiting or message["role"] != "assistant" or (message["content"] or "").strip():
            yield message
    yield from (result(call_id, NOT_RUN) for call_id in waiting)


def without_calls(messages: Iterable[Message]) -> list[Message]:
    return [message for message in messages if message["role"] != "tool" and "tool_calls" not in message]


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n[Cut here: {len(text) - most} more characters.]"
