"""The tool `history`."""

import asyncio
import time
from typing import Any

from bridge.api import ToolError, TurnContext, search_terms, searches
from bridge.features.archive.lines import Line
from bridge.features.archive.reader import ArchiveReader, once_each
from bridge.features.archive.showing import fitting, show
from bridge.features.archive.threads import recent, replies

PAGE_BYTES = 14_000
PAGE_LINES, PAGE_MATCHES = 120, 10
MOST_SKIPPED = 20_000
MOST_QUERY_TERMS = 12

MORE = "[There is more: call again with skip={skip}.]"
NOTHING = "No messages found."
TOO_COMMON = "[A word is common here, and only its latest uses were searched. Rarer words reach further back.]"
INCOMPLETE = "[The chat is still being indexed, so later messages may be missing.]"


async def history(turn: TurnContext, arguments: dict[str, Any]) -> str:
    hours, skip = _number(arguments, "hours", 1_000_000), int(_number(arguments, "skip", MOST_SKIPPED))
    since, reader = time.time() - 3600 * hours if hours else 0, ArchiveReader(turn, turn.turn_id)
    if query := str(arguments.get("query") or "").strip():
        lines, notes = await _search(turn, reader, query, since, skip)
    else:
        lines, notes = await _read(turn, reader, since, skip)
    return "\n".join([await show(turn, lines, reader.records) if lines else NOTHING, *notes])


async def _read(turn: TurnContext, reader: ArchiveReader, since: float, skip: int) -> tuple[list[Line], list[str]]:
    """A page of the latest lines, in the order in which they were said."""
    lines, notes = await recent(turn, reader, since, skip + PAGE_LINES + 1)
    count = fitting([[line] for line in lines[skip : skip + PAGE_LINES]], PAGE_BYTES)
    more = [MORE.format(skip=skip + count)] if len(lines) > skip + count else []
    return lines[skip : skip + count][::-1], [*notes, *more]


async def _search(
    turn: TurnContext, reader: ArchiveReader, query: str, since: float, skip: int
) -> tuple[list[Line], list[str]]:
    if not (attempts := [terms[:MOST_QUERY_TERMS] for terms in searches(query)]):
        raise ToolError("query must have at least one word in it. Leave it out to read the latest messages.")
    fetched, notes = await replies(turn, since)
    unindexed = await asyncio.to_thread(_matching, fetched, attempts[0]) if fetched else []
    found = await reader.search(attempts, since, skip + PAGE_MATCHES + 1)
    stored = {(match[0].chat, match[0].message_id) for match in found.matches}
    matches = [*found.matches, *([line] for line in unindexed if (line.chat, line.message_id) not in stored)][skip:]
    count = fitting(matches[:PAGE_MATCHES], PAGE_BYTES)
    notes += [] if found.is_indexed else [INCOMPLETE]
    if len(matches) > count:
        notes.append(MORE.format(skip=skip + count))
    elif found.is_cut:
        notes.append(TOO_COMMON)
    return once_each(line for match in matches[:count] for line in match), notes


def _matching(lines: list[Line], terms: list[str]) -> list[Line]:
    """For lines that are in no index. Those with the most terms come first, and then the newer."""
    scores = {line: len(set(terms).intersection(search_terms(line.text))) for line in lines}
    return sorted(filter(scores.get, lines), key=lambda line: (-scores[line], -line.at))


def _number(arguments: dict[str, Any], name: str, most: int) -> float:
    try:
        if 0 <= (number := float(arguments.get(name) or 0)) <= most:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ToolError(f"{name} must be a number from 0 to {most}.")
