"""Cuts a reply into blocks, telling `<p>` wrappers from a `<p>` that the text is talking about.

Outside code, `<p>` is a wrapper where it begins a line or a sentence. `</p>` is one where it begins or ends a
line or touches the next tag, unless it pairs with a `<p>` from the middle of that line. Any other `</p>` is
content, except when the open wrapper has nothing else to close it. What follows a wrapper counts as a new line.
"""

import re
from dataclasses import dataclass

from turnreply.markdown_code import TagFinder, fence_at, line_end

TAG = re.compile(r"<(?:(?P<closing>/)p|p(?P<attributes> [^<>`\n]*+)?)>", re.IGNORECASE)
_NEXT_LINE = re.compile(
    r"""(?: [^\S\n]*+\n (?P<blank> (?:[^\S\n]*+\n)++ )? )?+
        (?P<indent> [^\S\n]*+ )
        (?= (?P<item> (?:[-+*]|\d{1,9}[.)]) (?:\s|\Z|</[pP]>) ) | \S )""",
    re.VERBOSE,
)
_INDENTED_CODE = re.compile(r".*+(?:\s*\n(?: {4}| {0,3}\t).*+)*+")
_UP_TO_ADJACENT_BLOCK = re.compile(r"(?:(?!</?p>).)*+</p>(?= ?<p>)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?:[^\W\d]{2}\.|[!?。！？]) ?\Z")
_SPACE_THEN_TEXT = re.compile(r"[^\S\n]++\S")
_LINE_END_OR_TAG = re.compile(r"[^\S\n]*+(?:\n|\Z|</?p>)", re.IGNORECASE)
_TEXT_END_OR_NEXT_BLOCK = re.compile(r"\s*+(?:\Z|(?<=\n)<p>)", re.IGNORECASE)

_CODE_IN_LATER_PARAGRAPH = re.compile(r"(?:[^\S\n]*+\n){2}.*?(?:`|~~~)", re.DOTALL)


@dataclass(slots=True)
class SourceBlock:
    start: int
    end: int
    with_wrappers: tuple[int, int] | None = None  # only for a complete `<p>…</p>`
    missing_fence: str = ""


def scan(text: str) -> list[SourceBlock]:
    return _Scanner(text).run()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tags = TagFinder(text, TAG)
        self._blocks: list[SourceBlock] = []
        self._paragraph: SourceBlock | None = None
        self._in_list = False
        self._opener: re.Match[str] | None = None
        self._opener_hugs_text = False
        self._blocks_before_opener = 0

    def run(self) -> list[SourceBlock]:
        text = self._text
        position, end = 0, -1
        has_formulas, formula_end = "$$" in text or "\\" in text, 0  # no other kind has several lines
        while line := _NEXT_LINE.match(text, position):
            blank, indent, item = line.groups()
            start, first = line.span("indent")
            if first < formula_end:
                blank = item = None
            if first > end:
                end = line_end(text, first)
            # Space after a closer is no indentation, unless it leads to a new line of text.
            follows_closer = position and not (blank or self._paragraph or self._opener)
            if follows_closer and (start == position or text.startswith(("<p>", "<P>"), first)):
                start, indent = first, ""
            deep = bool(indent) and (len(indent) > 3 or "\t" in indent) and not indent.strip(" \t")
            if blank and not (self._in_list and (item or deep or len(indent) > 1)):
                self._paragraph, self._in_list = None, False

            if deep and not self._paragraph:
                position = self._take_indented_code(start)
                continue
            if item:
                self._in_list = True
            if not item and text[first] not in "`~>":
                start = first
            elif fence := fence_at(text, start):
                if not fence.closed:
                    position = self._take_open_code(start, fence.end)
                    self._blocks[-1].missing_fence = fence.missing_closer
                    continue
                self._take(start, fence.end)
                start = first = fence.end
                end = line_end(text, first)

            wrapper = self._find_wrapper(first, end, deep) if text.find("<", first, end) >= 0 else None
            stop = wrapper.start() if wrapper else end
            if has_formulas:
                from turnreply.formulas import find_formulas

                for formula in find_formulas(text, max(first, formula_end), stop, line=first):
                    formula_end = formula.end if formula.finished else formula_end
            self._take(start, stop)
            position = self._cross(wrapper) if wrapper else end
        return self._blocks

    def _take(self, start: int, end: int) -> None:
        """Add a stretch of text to the current paragraph."""
        length = len(self._text[start:end].rstrip())
        if not length:
            return
        if self._paragraph:
            self._paragraph.end = start + length
        else:
            self._paragraph = SourceBlock(start, start + length)
            self._blocks.append(self._paragraph)

    def _take_indented_code(self, start: int) -> int:
        follows_opener = self._opener and self._opener.end() == start
        code = (follows_opener and _UP_TO_ADJACENT_BLOCK.match(self._text, start)) or _INDENTED_CODE.match(
            self._text, start
        )
        assert code
        return self._take_open_code(start, code.end())

    def _take_open_code(self, start: int, end: int) -> int:
        """Code with no closing fence may have the wrapper's closer at its very end."""
        code = self._text[start:end].rstrip()
        tag = TAG.match(self._text, start + len(code) - len("</p>")) if code[-4:].lower() == "</p>" else None
        if tag and self._is_last_chance_to_close(tag):
            self._take(start, tag.start())
            return self._cross(tag)
        self._take(start, end)
        return end

    def _cross(self, wrapper: re.Match[str]) -> int:
        if not wrapper["closing"]:
            self._opener, self._blocks_before_opener = wrapper, len(self._blocks)
            self._opener_hugs_text = not self._text.startswith(("\n", "\r\n"), wrapper.end())
        elif self._opener:
            if inside := self._blocks[self._blocks_before_opener :]:
                whole = SourceBlock(inside[0].start, inside[-1].end, (self._opener.start(), wrapper.end()))
                self._blocks[self._blocks_before_opener :] = [whole]
            self._opener = None
        self._paragraph, self._in_list = None, False
        return wrapper.end()

    def _find_wrapper(self, first: int, end: int, deep: bool) -> re.Match[str] | None:
        position, unpaired = first, 0
        while tag := self._tags.find(position, end):
            position = tag.end()
            begins_line = tag.start() == first
            if tag["closing"]:
                at_edge = begins_line or _LINE_END_OR_TAG.match(self._text, position)
                if (at_edge and not unpaired) or ((at_edge or not unpaired) and self._is_last_chance_to_close(tag)):
                    return tag
                unpaired = max(unpaired - 1, 0)
            elif not tag["attributes"] and (not deep if begins_line else not unpaired and self._begins_sentence(tag)):
                return tag
            else:
                unpaired += 1
        return None

    def _begins_sentence(self, tag: re.Match[str]) -> bool:
        follows_sentence = _SENTENCE_END.search(self._text, max(tag.start() - 4, 0), tag.start())
        return bool(follows_sentence) and not _SPACE_THEN_TEXT.match(self._text, tag.end())

    def _is_last_chance_to_close(self, closer: re.Match[str]) -> bool:
        if not self._opener:
            return False
        if not self._opener_hugs_text:
            # An opener on its own line expects a closer on its own line, so any text is safe between the two.
            return bool(_TEXT_END_OR_NEXT_BLOCK.match(self._text, closer.end()))
        following = TAG.search(self._text, closer.end())
        if not following or not following["closing"]:
            return True
        return bool(_CODE_IN_LATER_PARAGRAPH.match(self._text, closer.end(), following.start()))
