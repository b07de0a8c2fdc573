"""Recognises lines in a reply that repeats them, with no copy of those lines being kept. Pure."""

import re
import zlib
from collections.abc import Iterable

SHORTEST_ECHO = 12  # characters; a shorter line could be anyone's
STARTS = re.compile(r"(?<![A-Za-z])\S")


def fingerprints(text: str) -> str:
    lines = {line.strip() for line in text.splitlines()}
    return " ".join(sorted(f"{len(line)}:{_checksum(line)}" for line in lines if len(line) >= SHORTEST_ECHO))


def echoes(reply: str, stored: Iterable[str]) -> set[str]:
    known = {tuple(map(int, mark.split(":"))) for marks in stored for mark in marks.split()}
    lengths = {length for length, _ in known}
    pieces = (
        line[start.start() : start.start() + length]
        for line in reply.splitlines()
        for start in STARTS.finditer(line)
        for length in lengths
        if start.start() + length <= len(line)
    )
    return {piece for piece in pieces if (len(piece), _checksum(piece)) in known}


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode(errors="replace"))
