"""Where to cut blocks that are too long for one bubble."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from channels.markdown.blocks import Block, has_visible
from channels.markdown.spans import BARE_URL, masked_block
from channels.messages import Bubble
from channels.renderer import Renderer

# With this much still to go, a slightly underfilled bubble matters less than rendering each one twice.
_FAR_FROM_THE_END = 30_000
_UNBREAKABLE = re.compile(rf"{BARE_URL}|[-+$€£¥]?\d+(?:(?:[.,:/'\u00a0\u202f-]| (?=\d\d\d))\d+)*%?")
_GRAPHEME = regex.compile(r"\p{RI}{2}(?=\p{RI})|\X")  # \X alone takes quadratic time on a run of flags
# The best first. Each finds the last place where a new grapheme follows.
_BREAKS = [
    regex.compile(rf"(?r)(?:{pattern})(?=[^\p{{GCB=Extend}}\p{{GCB=ZWJ}}\p{{GCB=SpacingMark}}])")
    for pattern in (r"\n\n", r"\n", r"[.!?…] |[。！？](?![」』）”])", r"[ \t\n，、；]")
]


def fill(blocks: Sequence[Block], renderer: Renderer, *, tidy: bool = True) -> Iterator[Bubble]:
    """Bubbles as full as the platform allows. With `tidy`, what would fit the next one whole is left for it."""
    tape = _Tape(blocks, tidy)
    most = renderer.limit + 1
    start, budget = 0, most
    while start < tape.length:
        caution, too_far = 0.98, start + most + 1
        while True:
            end = tape.cut(start, budget, too_far)
            piece = tape.between(start, end)
            bubble, load = renderer.render(piece) if piece else (None, 0.0)
            if load <= 1:
                break
            if end >= too_far:
                raise ValueError("the smallest possible piece does not fit a bubble")
            budget = max(int((end - start) / load * caution), 1)
            caution, too_far = max(caution * caution, 0.5), end
        if bubble:
            yield bubble
        optimism = 0.95 if tape.length - end > _FAR_FROM_THE_END else 3
        guess = int((end - start) / load * optimism) if load else most
        start, budget = end, max(min(guess, most), 1)


class _Tape:
    """The blocks end to end, with one position between each two, so that a number says where a bubble ends."""

    def __init__(self, blocks: Sequence[Block], tidy: bool) -> None:
        self.blocks = blocks
        self.tidy = tidy
        self.starts = [0, *accumulate([len(block.text) + 1 for block in blocks])]
        self.length = self.starts[-1]
        self.masks: dict[int, str] = {}
        self.span_starts: dict[int, list[int]] = {}

    def index(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def cut(self, start: int, budget: int, too_far: int) -> int:
        """Where a bubble that begins at `start` should end. Only a single row, link or number exceeds `budget`."""
        reach = start + budget
        if reach >= self.length:
            return self.length
        first, crossing = self.index(start), self.index(reach)
        for strength in range(3) if self.tidy else ():
            before = next((i for i in range(crossing, first, -1) if self.bond(i) <= strength), None)
            if before is not None:
                furthest = self.index(min(self.starts[before] + budget, self.length))
                if any(self.bond(i) <= strength for i in range(crossing + 1, furthest + 1)):
                    return self.starts[before]
        offset = self.starts[crossing]
        if self.blocks[crossing].kind == "row":
            return self.starts[max(crossing, first + 1)]
        mask = self.mask(crossing)
        if crossing > first:
            return offset + (_natural_break(mask, 0, reach - offset) or 0)
        low, high, text = start - offset, reach - offset, self.blocks[crossing].text
        return offset + (
            _natural_break(mask, low, high)
            or _safe_break(mask, low, high, too_far - offset)
            or _natural_break(text, low, high)
            or max(_grapheme_ends(text, low, high), default=high)
        )

    def bond(self, index: int) -> int:
        """How strongly a block holds on to the one before it, from 0 to 2."""
        if index == len(self.blocks):
            return 0
        previous, block = self.blocks[index - 1], self.blocks[index]
        if previous.introduces or block.header is previous:
            return 2
        if block.nest and previous.nest:
            return 2 if block.inherits else 1
        return 1 if block.header else 0

    def mask(self, index: int) -> str:
        """The block's text, with zeros in place of everything that must not be cut."""
        if index not in self.masks:
            self.masks[index] = _UNBREAKABLE.sub(lambda found: "0" * len(found[0]), masked_block(self.blocks[index]))
        return self.masks[index]

    def between(self, start: int, end: int) -> list[Block]:
        first, last = self.index(start), self.index(end - 1)
        blocks = list(self.blocks[first : last + 1])
        for index in {first, last}:
            offset = self.starts[index]
            if start > offset or end < self.starts[index + 1]:
                blocks[index - first] = self.part(index, max(start - offset, 0), end - offset)
        # A rule at either end would only repeat the gap between two bubbles.
        shown = [
            i for i, block in enumerate(blocks) if block.kind != "rule" and (block.opens or has_visible(block.text))
        ]
        if not shown:
            return blocks[:1] if end - start == self.length and blocks[0].kind == "rule" else []
        return _standing_alone(blocks[shown[0] : shown[-1] + 1])

    def part(self, index: int, start: int, end: int) -> Block:
        block = self.blocks[index]
        opens = 0 if start else block.opens
        text = block.text[start:end]
        padding = "\n" if block.kind == "code" else None
        start += len(text) - len(text.lstrip(padding))
        text = text.strip(padding)
        end = start + len(text)
        if index not in self.span_starts:
            self.span_starts[index] = [0, *accumulate([len(span.text) for span in block.spans])]
        starts = self.span_starts[index]
        low, high = bisect_right(starts, start) - 1, bisect_left(starts, end)
        spans = list(block.spans[low:high]) if text else []
        if spans:
            spans[-1] = spans[-1]._replace(text=spans[-1].text[: end - starts[high - 1]])
            spans[0] = spans[0]._replace(text=spans[0].text[start - starts[low] :])
        return replace(block, spans=spans, text=text, opens=opens)


def _standing_alone(blocks: list[Block]) -> list[Block]:
    """Repeat the header of a table, reopen the quotes, and leave the list items that began in an earlier bubble."""
    first = blocks[0]
    if first.header:
        return [first.header, *blocks]
    if inherited := first.nest[: first.inherits]:
        left = {container for container in inherited if not container.quote}
        for index, block in enumerate(blocks):
            if block.nest[:1] != inherited[:1]:
                break
            nest = tuple([container for container in block.nest if container not in left])
            blocks[index] = replace(block, nest=nest, opens=block.opens if index else len(nest))
    return blocks


def _natural_break(mask: str, start: int, end: int) -> int | None:
    for pattern in _BREAKS:
        lowest = start if pattern is _BREAKS[-1] else (start + end) // 2
        if found := pattern.search(mask, lowest, end + 1):
            return found.end()
    return None


def _safe_break(mask: str, start: int, end: int, too_far: int) -> int | None:
    """The last place up to `end` that is inside no grapheme, link or number; failing that, the first one after it."""
    safe = [at for at in _grapheme_ends(mask, start, max(end, too_far - 1)) if mask[at - 1 : at + 1] != "00"]
    return safe[max(bisect_right(safe, end) - 1, 0)] if safe else None


def _grapheme_ends(text: str, start: int, end: int) -> Sequence[int]:
    window = text[start : end + 1]
    if window.isascii():
        return range(start + 1, min(end, len(text)) + 1)
    ends = list(accumulate(map(len, _GRAPHEME.findall(window)), initial=start))
    return ends[1 : bisect_right(ends, end)]
