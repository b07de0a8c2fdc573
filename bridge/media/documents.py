"""The one reader from bytes to text, for attachments and for knowledge."""

import asyncio
import codecs
from pathlib import PurePosixPath
from typing import NamedTuple

from bridge.media.isolation import PIECE, parse_in_child
from bridge.media.parsing import Unreadable

ZIPPED = (".docx", ".docm", ".xlsx", ".xlsm", ".xlsb", ".pptx", ".pptm", ".ppsx", ".odt", ".ods", ".odp", ".epub")
OFFICE = (*ZIPPED, ".doc", ".xls", ".ppt", ".rtf")
HTML = (".html", ".htm", ".xhtml")
OFFICE_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf")


class Document(NamedTuple):
    text: str
    cut: bool


async def read_document(name: str, mime: str, data: bytes, *, most_chars: int) -> Document:
    kind = _kind(PurePosixPath(name).suffix.lower(), mime, data) if data else "text"
    if kind == "text" and (text := await _utf8(data, most_chars + 1)) is not None:
        document = Document(text[:most_chars], len(text) > most_chars)
    else:
        part = data[: 4 * (most_chars + 2)] if kind == "text" else data  # a character or a BOM takes at most four
        answer = await parse_in_child("bridge.media.extraction", part, kind, str(most_chars))
        document = Document(answer[1:].decode(), bool(answer[0]))
    if not document.text or document.text.isspace():
        raise Unreadable("no_text")
    return document


def _kind(suffix: str, mime: str, data: bytes) -> str:
    """Content counts before the name: many an exported "xls" is text."""
    if data.startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(OFFICE_SIGNATURES) or suffix in ZIPPED:
        return suffix if suffix in OFFICE else "office"
    if suffix == ".pdf" or mime == "application/pdf":
        return "pdf"
    return "html" if suffix in HTML or (not suffix and mime.startswith("text/html")) else "text"


async def _utf8(data: bytes, chars: int) -> str | None:
    """The start of the text, if that is UTF-8: the usual case, which needs no child and no guess."""
    decoder, text = codecs.getincrementaldecoder("utf-8")(), ""
    for start in range(0, len(data), PIECE):
        try:
            text += decoder.decode(data[start : start + PIECE], final=start + PIECE >= len(data))
        except UnicodeDecodeError:
            return None
        if len(text) > chars:
            break
        await asyncio.sleep(0)
    return None if "\0" in text else text.removeprefix("\ufeff")
