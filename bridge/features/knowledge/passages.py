"""Cuts a document into passages, at its headings and then at the widest gap that fits."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from bridge.api import search_terms
from bridge.features.knowledge.links import DocsSite, PageLinks
from bridge.features.knowledge.markup import FORMATS, PAGES, Heading, front_matter

LONGEST_PASSAGE = 1200
LONGEST_HEADING = 100
DEEPEST_HEADING = 6
GAPS = ("\n\n", ". ", "。", "\n", " ")


class Passage(NamedTuple):
    id: int
    heading: str
    text: str
    terms: str  # with spaces between
    link: str


class Section(NamedTuple):
    trail: list[str]  # its heading, after those above it
    link: str
    lines: list[str]


def passages(folder: str, path: str, text: str, site: DocsSite) -> list[Passage]:
    """A passage is also found by its file's name and its headings, which count twice."""
    file, lines = PurePosixPath(path), text.splitlines()
    suffix, found = file.suffix.lower(), dict[int, Passage]()
    fields, lines = front_matter(lines) if suffix in PAGES else ({}, lines)
    outline = itertools.chain(
        (fields.get(key, "").strip(">|-") for key in ("description", "summary")),
        FORMATS[suffix](lines) if suffix in FORMATS else lines,
    )
    title = fields.get("title", "")[:LONGEST_HEADING]
    for section in _sections(outline, title, PageLinks(site, file, fields)):
        heading = " > ".join(dict.fromkeys(filter(None, section.trail)))
        context = [*search_terms(f"{file.with_suffix('')} {heading}"), *search_terms(heading)]
        for piece in _pieces("\n".join(section.lines)):
            digest = hashlib.blake2b("\0".join((folder, path, heading, piece)).encode(), digest_size=8).digest()
            key, terms = int.from_bytes(digest, signed=True), " ".join((*context, *search_terms(piece)))
            found.setdefault(key, Passage(key, heading, piece, terms, section.link))
    return list(found.values())


def _sections(outline: Iterable[Heading | str], title: str, links: PageLinks) -> Iterator[Section]:
    trail, section = {0: title}, Section([title], links.page, [])
    for each in itertools.chain(outline, [Heading(0, "")]):
        if isinstance(each, str):
            section.lines.append(each)
            continue
        level = min(each.level, DEEPEST_HEADING)
        # A heading with no text lives on in its subheadings. With none, it is a passage itself.
        if any(map(str.strip, section.lines)):
            yield section
        elif level <= max(trail):
            yield section._replace(lines=section.trail[-1:])
        trail = {above: name for above, name in trail.items() if above < level} | {level: each.title[:LONGEST_HEADING]}
        section = Section([*trail.values()], links.to(each), [each.title] if each.title[LONGEST_HEADING:] else [])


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
