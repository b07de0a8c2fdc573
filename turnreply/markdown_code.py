"""Where code is, since a tag in code is content.

A Markdown parser cannot tell us: to it `<p>` starts raw HTML, and a fence followed by `</p>` does not close.
"""

import re
from typing import NamedTuple

_FENCE_OPENER = re.compile(
    r"""(?P<prefix> (?: [^\S\n] | > | (?:[-+*]|\d{1,9}[.)])[ \t] )*+ )
        (?P<marks> `{3,}+ (?![^`\n]*+`) | ~{3,}+ )
        (?: [^<\n] | <(?!/|[pP]>) )*+ $""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSER = r"(?P<prefix>(?:[^\S\n]|>)*+)(?P<marks>`{3,}+|~{3,}+)(?=[^\S\n]*+(?:$|</))"
_FENCE_CLOSER = re.compile(rf"\n{_CLOSER}", re.MULTILINE)
_FENCE_CLOSER_OR_END_OF_QUOTE = re.compile(rf"\n(?:(?![^\S\n]*+>)|{_CLOSER})", re.MULTILINE)
_BACKTICKS = re.compile(r"`+")


class Fence(NamedTuple):
    end: int
    closed: bool
    missing_closer: str = ""  # the line that would stop it from swallowing whatever is appended to the text


def fence_at(text: str, start: int) -> Fence | None:
    """The fenced code that opens on the line beginning at `start`, if any."""
    opener = _FENCE_OPENER.match(text, start)
    if not opener:
        return None
    prefix, marks = opener["prefix"].expandtabs(4), opener["marks"]
    quotes = prefix.count(">")
    for closer in (_FENCE_CLOSER_OR_END_OF_QUOTE if quotes else _FENCE_CLOSER).finditer(text, opener.end()):
        if not closer["marks"]:
            return Fence(closer.start(), closed=False)
        indent = closer["prefix"].expandtabs(4)
        if closer["marks"].startswith(marks) and indent.count(">") == quotes and len(indent) < len(prefix) + 4:
            return Fence(closer.end(), closed=True)
    return Fence(len(text), closed=False, missing_closer="" if quotes else " " * len(prefix) + marks)


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return end if end >= 0 else len(text)


class TagFinder:
    """Finds tags that are outside inline code. Positions must only move forward."""

    def __init__(self, text: str, tag: re.Pattern[str]) -> None:
        self._text = text
        self._tag = tag
        self._indexed_until = -1
        self._last_run_of_length: dict[int, int] = {}

    def find(self, position: int, end_of_line: int) -> re.Match[str] | None:
        while tag := self._tag.search(self._text, position, end_of_line):
            run = self._text.find("`", position, tag.start())
            while run >= 0:
                position = self._skip_code(run, end_of_line)
                run = self._text.find("`", position, tag.start())
            if position <= tag.start():
                return tag
        return None

    def _skip_code(self, start: int, end_of_line: int) -> int:
        """Where the inline code at `start` ends, or where its backticks do if nothing closes them."""
        if end_of_line != self._indexed_until:
            # Without this index, every unclosed run would cost a search through the rest of the line.
            runs = _BACKTICKS.finditer(self._text, start, end_of_line)
            self._last_run_of_length = {len(run[0]): run.start() for run in runs}
            self._indexed_until = end_of_line
        runs = _BACKTICKS.finditer(self._text, start, end_of_line)
        opener = next(runs)
        if self._last_run_of_length[len(opener[0])] == start:
            return opener.end()
        return next(run.end() for run in runs if run[0] == opener[0])
