"""Turns stored messages into what an endpoint accepts."""

import asyncio
import base64
import secrets
from collections.abc import Awaitable, Callable, Container, Sequence
from typing import Any

from pydantic_core import to_json

from bridge.llm.messages import Message, Reasoning, Role, ToolCall, repaired
from channels.messages import Upload

Wire = list[dict[str, Any]]
LoadFile = Callable[[str], Awaitable[Upload | None]]

FORMAT = "chat"  # its name in `Part.state`
MOST_IMAGES = 10
IMAGE_LIFE = 8  # messages; an older picture is only named, since sending it costs on every turn
PICTURE_PIECE = 3 << 18  # bytes; a multiple of three, so that base64 pads only the last piece
_PICTURE_MARK = secrets.token_hex()


class _Picture:
    """Stands for a data URL until `encode` writes it."""

    def __init__(self, file: Upload) -> None:
        self.file = file


def shown_images(messages: Sequence[Message]) -> set[str]:
    asked = max((index for index, message in enumerate(messages) if message.turn), default=0)
    recent = messages[max(0, asked - IMAGE_LIFE) :]
    return set([file.id for message in recent for file in message.files if file.image][-MOST_IMAGES:])


async def to_wire(
    system: str, messages: Sequence[Message], load: LoadFile | None = None, images: Container[str] = ()
) -> Wire:
    wire: Wire = [{"role": "system", "content": system}]
    for message in repaired(messages):
        entry = as_entry(message)
        if message.role is not Role.USER:
            wire.append(entry)
            continue
        if load and message.files:
            entry["content"] = await _with_files(message, images, load)
        if wire[-1]["role"] == "user":  # some chat templates insist that roles alternate
            entry["content"] = _joined(wire.pop()["content"], entry["content"])
        wire.append(entry)
    return wire


def as_entry(message: Message) -> dict[str, Any]:
    """The message without its files."""
    entry: dict[str, Any] = {"role": message.role.value, "content": message.text}
    if message.role is Role.TOOL:
        entry["tool_call_id"] = message.call_id
    for part in message.parts if message.role is Role.ASSISTANT else ():
        if isinstance(part, ToolCall):
            call = {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": part.arguments}}
            entry.setdefault("tool_calls", []).append(call | (part.state or {}).get(FORMAT, {}))
        elif isinstance(part, Reasoning):
            entry["reasoning_content"] = part.text
    return entry


async def encode(body: dict[str, Any]) -> list[bytes]:
    """The JSON, with pictures in pieces. Whole, they would hold the event loop, and so would a thread, by the GIL."""
    pictures: list[bytes] = []

    def stand_in(picture: _Picture) -> str:
        pictures.append(picture.file.data)
        return f"data:{picture.file.mime};base64,{_PICTURE_MARK}"

    text = to_json(body, fallback=stand_in)
    first, *others = text.split(_PICTURE_MARK.encode(), len(pictures))
    pieces = [first]
    for data, following in zip(pictures, others, strict=True):
        for start in range(0, len(data), PICTURE_PIECE):
            pieces.append(base64.b64encode(data[start : start + PICTURE_PIECE]))
            await asyncio.sleep(0)
        pieces.append(following)
    return pieces


async def _with_files(message: Message, images: Container[str], load: LoadFile) -> str | Wire:
    content: str | Wire = message.text
    for ref in message.files:
        file = await load(ref.id) if not ref.image or ref.id in images else None
        if file is None:
            content = _joined(content, f"[{ref.name} was attached here, but you cannot see it now.]")
        elif ref.image:
            content = _joined(content, [{"type": "image_url", "image_url": {"url": _Picture(file)}}])
        else:
            content = _joined(content, f"[File: {ref.name}]\n{file.data.decode()}\n[End of file]")
    return content


def _joined(first: str | Wire, second: str | Wire) -> str | Wire:
    if not first:
        return second
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [*_parts(first), *_parts(second)]


def _parts(content: str | Wire) -> Wire:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
