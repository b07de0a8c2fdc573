"""Cuts a document into passages, at its headings and then at the widest gap that fits."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from bridge.api import HTML, OFFICE, search_terms
from bridge.features.knowledge.store import Passage

LONGEST_PASSAGE = 1200
LONGEST_HEADING = 100
MARKDOWN = (".md", ".markdown", *OFFICE, *HTML)  # the reader turns these into Markdown
GAPS = ("\n\n", ". ", "。", "\n", " ")
HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def passages(path: str, text: str) -> list[Passage]:
    """A passage is also found by its file's name and its headings."""
    file, lines = PurePosixPath(path), text.splitlines()
    sections = _sections(lines) if file.suffix.lower() in MARKDOWN else [("", lines)]
    return [
        Passage(heading, piece, " ".join(search_terms(f"{file.with_suffix('')} {heading} {piece}")))
        for heading, body in sections
        for piece in _pieces("\n".join(body))
    ]


def _sections(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    trail: dict[int, str] = {}
    body: list[str] = []
    fence, heading_line = "", ""
    for line in lines:
        if mark := FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        if fence or not (heading := HEADING.match(line)):
            body.append(line)
            continue
        level = len(heading[1])
        # A heading with no text lives on in its subheadings. With none, it is a passage itself.
        if _has_text(body) or level <= max(trail, default=0):
            yield " > ".join(trail.values()), body if _has_text(body) else [heading_line]
        trail = {above: title for above, title in trail.items() if above < level}
        trail[level] = heading[2].strip()[:LONGEST_HEADING]
        heading_line, body = line, [line] if len(heading[2]) > LONGEST_HEADING else []
    yield " > ".join(trail.values()), body if _has_text(body) else [heading_line]


def _has_text(lines: list[str]) -> bool:
    return any(map(str.strip, lines))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + LONGEST_PASSAGE
        if end < len(text):
            cuts = ((text.rfind(gap, start + LONGEST_PASSAGE // 3, end), gap) for gap in GAPS)
            end = next((at + len(gap) for at, gap in cuts if at >= 0), end)
        if piece := text[start:end].strip():
            yield piece
        start = end
