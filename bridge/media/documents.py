"""The text of a text, code or PDF file."""

import asyncio
import json
from asyncio.subprocess import DEVNULL
from typing import Literal

from bridge.children import python_child

PDF_SECONDS = 30


class Unreadable(Exception):
    def __init__(self, reason: Literal["unsupported", "encrypted", "no_text", "damaged"]) -> None:
        super().__init__(reason)
        self.reason = reason


async def read_document(name: str, mime: str, data: bytes, *, most_chars: int) -> str:
    """At most `most_chars + 1` characters, so a longer result than asked for means "cut"."""
    if data.startswith(b"%PDF-") or mime == "application/pdf" or name.lower().endswith(".pdf"):
        text = await _read_pdf(data, most_chars + 1)
    elif b"\0" in data:
        raise Unreadable("unsupported")
    else:
        text = data.decode("utf-8-sig", errors="replace")
    if not text or text.isspace():
        raise Unreadable("no_text")
    return text[: most_chars + 1]


async def _read_pdf(data: bytes, chars: int) -> str:
    try:
        async with (
            asyncio.timeout(PDF_SECONDS),
            python_child("bridge.media.pdf_text", str(chars), str(PDF_SECONDS), stderr=DEVNULL) as process,
        ):
            output, _ = await process.communicate(data)
    except TimeoutError:
        raise Unreadable("damaged") from None
    if process.returncode:
        raise Unreadable("damaged")
    text: str | None = json.loads(output)
    if text is None:
        raise Unreadable("encrypted")
    return text
