"""Hiding the markup that a stream has begun and not yet finished."""

import re
from collections.abc import Sequence
from dataclasses import replace

from channels.markdown.blocks import Block, has_visible, text_of
from channels.markdown.spans import masked_block, restyled
from turnreply.formula_signs import may_have_formulas

_UNDECIDED_LINE = re.compile(r"(?:[\s>#*+=_`~:|-]|\d+[.)])*(?:\[[ xX]?\]?\s*)?|[\s>]*(?:\|(?!\|)|```|~~~).*")
_HALF_WRITTEN = re.compile(
    r"""
      ^\|(?!\|).*\n?                                # a table's header, before the line that makes it one
    | (?<![A-Za-z0-9|])\|\|(?!\s)[\s\S]*            # a spoiler, which must not be given away
    | `+
    | (?<![A-Za-z0-9*])\*+(?![\s*]) | (?<!\w)_+(?![\s_]) | ~~+(?!\s)
    | !?\[(?=[^\[\]]*(?:\](?:\([^()]*)?)?\Z) | \](?:\([^()]*)?\Z
    | (?:\*{1,3}|[~|\\]|&\#?\w{0,8})\Z
    """,
    re.VERBOSE | re.MULTILINE,
)


def without_open_formula(sources: Sequence[str]) -> Sequence[str]:
    """Until it is closed, a formula with blank lines in it is spread over several sources."""
    if not any(map(may_have_formulas, sources)):
        return sources
    from turnreply.formulas import find_formulas

    end = next((formula.start for formula in find_formulas("\n\n".join(sources)) if not formula.finished), None)
    if end is not None:
        for index, source in enumerate(sources):
            if end <= len(source):
                return [*sources[:index], source[:end]]
            end -= len(source) + 2
    return sources


def without_undecided_line(source: str) -> str:
    """A last line of nothing but markers, or an unfinished fence or table row, may still become anything."""
    start = source.rfind("\n") + 1
    return source[:start] if _UNDECIDED_LINE.fullmatch(source, start) else source


def without_open_markup(blocks: list[Block]) -> list[Block]:
    if not blocks or blocks[-1].kind not in ("text", "heading"):
        return blocks
    *settled, last = blocks
    spans = restyled(last.spans, [(*found.span(), None) for found in _HALF_WRITTEN.finditer(masked_block(last, "…"))])
    text = text_of(spans)
    return [*settled, replace(last, spans=spans, text=text)] if has_visible(text) else settled
