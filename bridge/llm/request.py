"""What is asked of a model, in no provider's format."""

import asyncio
import base64
import math
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from pydantic_core import to_json

from bridge.llm.messages import BYTES_PER_TOKEN, FileRef, Message, Role, estimate_tokens, files_in, result, user
from channels.messages import Upload

LoadFile = Callable[[str], Awaitable[Upload | None]]
Files = Mapping[str, Upload]

MOST_IMAGES = 10
IMAGE_LIFE = 8  # messages; an older picture is only named, since sending it costs on every turn
PICTURE_PIECE = 3 << 16  # bytes; a multiple of three, so that base64 pads only the last piece
_PICTURE_MARK = secrets.token_hex()


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema


@dataclass(frozen=True, slots=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    may_call: bool = True  # else the tools are described, but text is asked for
    images: Collection[str] = ()  # ids of the pictures that are shown; the others are only named
    omitted: Collection[str] = ()  # keys left out of the body: the config's parameters, or ours
    load: LoadFile | None = None
    parameters: dict[str, Any] = field(default_factory=dict)  # laid over the config's
    ends_unshared: bool = False  # the next turn's request may differ from the last message on

    @property
    def continues(self) -> bool:
        """Whether a later request may begin with this one. Else writing it to a cache would only cost more."""
        return bool(self.tools) or any(message.turn for message in self.messages)

    @property
    def cache_marks(self) -> int:
        """How many of the last messages end something that a later request may begin with."""
        return self.continues * (1 + self.ends_unshared)

    async def files(self) -> Files:
        """The documents and the pictures that are shown, by id."""
        if not self.load:
            return {}
        wanted = (ref.id for ref in files_in(self.messages) if not ref.image or ref.id in self.images)
        return {file_id: file for file_id in wanted if (file := await self.load(file_id))}

    def estimate_tokens(self) -> int:
        unseen = sum(file.tokens for file in files_in(self.messages) if file.image and file.id not in self.images)
        tools = len(msgspec.json.encode(self.tools, enc_hook=str)) // BYTES_PER_TOKEN
        return estimate_tokens(self.messages, self.system) - unseen + tools


@dataclass(frozen=True, slots=True)
class Picture:
    file: Upload

    @property
    def base64(self) -> "_Base64":
        return _Base64("", self.file.data)

    @property
    def url(self) -> "_Base64":
        return _Base64(f"data:{self.file.mime};base64,", self.file.data)


class _Base64:
    """Stands for a string in a body until `EncodedBody` writes it."""

    def __init__(self, prefix: str, data: bytes) -> None:
        self.prefix, self.data = prefix, data


def recent_images(messages: Sequence[Message]) -> list[FileRef]:
    asked = next((index for index in reversed(range(len(messages))) if messages[index].turn), 0)
    return [file for file in files_in(messages[max(0, asked - IMAGE_LIFE) :]) if file.image]


def shown_images(messages: Sequence[Message]) -> set[str]:
    return {file.id for file in recent_images(messages)[-MOST_IMAGES:]}


def user_content(message: Message, files: Files) -> list[str | Picture]:
    content: list[str | Picture] = [text] if (text := message.text) else []
    for ref in message.files:
        if (file := files.get(ref.id)) is None:
            content.append(f"[{ref.name} was attached here, but you cannot see it now.]")
        elif ref.image:
            content.append(Picture(file))
        else:
            content.append(f"[File: {ref.name}]\n{file.data.decode()}\n[End of file]")
    return content


def result_content(message: Message, files: Files) -> tuple[str, list[Picture]]:
    """A tool's text, and those of its pictures that are shown."""
    content = user_content(message, files)
    text = "\n".join(piece for piece in content if isinstance(piece, str))
    return text, [piece for piece in content if isinstance(piece, Picture)]


def with_pictures_apart(messages: Iterable[Message], files: Files) -> Iterator[Message]:
    """For a format whose results hold only text: a round's pictures follow it, in a message on the user's side."""
    shown: list[FileRef] = []
    for message in chain(messages, [None]):
        if shown and not (message and message.role is Role.TOOL):
            note = f"[From the tools above, not from the person: {', '.join(ref.name for ref in shown)}]"
            yield Message(Role.USER, (*user(note).parts, *shown))
            shown = []
        if message and message.role is Role.TOOL and len(message.parts) > 1:
            shown += [ref for ref in message.files if ref.id in files]
            yield result(message.call_id or "", result_content(message, files)[0])
        elif message:
            yield message


class EncodedBody:
    """The JSON, with pictures put into base64 piece by piece. Whole, they would hold the event loop and much memory."""

    def __init__(self, body: dict[str, Any]) -> None:
        self.pictures = pictures = deque[bytes]()

        def stand_in(picture: _Base64) -> str:
            pictures.append(picture.data)
            return picture.prefix + _PICTURE_MARK

        self.texts = to_json(body, fallback=stand_in).split(_PICTURE_MARK.encode(), len(pictures))

    @property
    def size(self) -> int:
        return sum(map(len, self.texts)) + sum(4 * math.ceil(len(data) / 3) for data in self.pictures)

    async def pieces(self) -> AsyncIterator[bytes]:
        """Only once, since it lets go of each picture that it has given."""
        for text in self.texts:
            yield text
            data = self.pictures.popleft() if self.pictures else b""
            for start in range(0, len(data), PICTURE_PIECE):
                yield base64.b64encode(data[start : start + PICTURE_PIECE])
                await asyncio.sleep(0)
