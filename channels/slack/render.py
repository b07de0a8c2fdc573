"""Blocks as standard Markdown for Slack's `markdown_text`."""

import html
import re
import string
from collections.abc import Sequence

from channels.markdown.blocks import Block
from channels.markdown.compose import fence_for, inline_code
from channels.markdown.layout import unformatted
from channels.markdown.spans import BARE_URL, emboldened
from channels.markdown.writer import ZERO_WIDTH_SPACE, InlineWriter, escape_line_starts
from channels.messages import Bubble
from channels.renderer import Renderer, utf16_length

_MOST_BLOCKS = 45  # Slack turns the Markdown into blocks and allows 50; buttons need some
_MOST_ROWS = 100
_MOST_TABLE_CHARACTERS = 10_000
_LONGEST_HEADING = 150
_ALIGNMENTS = {"None": "---", "Left": ":--", "Center": ":-:", "Right": "--:"}
_ENTITIES = {"<": "&lt;", "&": "&amp;", "@": "@\u2060"}
_INLINE_MARKUP = re.compile(
    rf"""(?=[h`\[\]<*_~\\&@])(?:
      ({BARE_URL})
    | [`\[\]<]
    | (?<![ ])\* | \*(?![ ])
    | (?<![^\W_])_ | _(?![^\W_])
    | (?<![ ])~ | ~(?=~)
    | \\(?![A-Za-z0-9])
    | &(?=\#?\w+;)
    | (?<!\w)@(?=(?:here|channel|everyone)\b)
    )""",
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"^(?:(?=\#+(?!\S)|>|[-+*](?!\S)|[-=:|][-=:| \t]*$)|\d+(?=[.)](?!\S)))", re.MULTILINE)
_INDENT = re.compile(r"(?<=\n)[ \t]+")
_PING = re.compile(r"<(?=@|!(?:channel|here|everyone|group|subteam))", re.IGNORECASE)
_EMPHASIS = re.compile(r"\*+|~+")
_PUNCTUATION = string.punctuation + "–—…“”‘’«»，。、：；！？（）「」"
_has_inline_markup = re.compile(r"[`\[\]<*_~\\&@]").search
_is_fragile = re.compile(r"[*~\[\]\\]|\W_|_\W|_$|&#?\w+;").search


def literal(text: str) -> str:
    """Text that Slack shows as it is, with mrkdwn off."""
    return html.escape(text, quote=False)


def _escaped(found: re.Match[str]) -> str:
    if url := found[1]:
        return f"<{url.replace('|', '%7C')}>" if _is_fragile(url) else url
    return _ENTITIES.get(found[0]) or "\\" + found[0]


class _Inline(InlineWriter):
    def prose(self, text: str, starts_line: bool) -> str:
        if _has_inline_markup(text):
            text = _INLINE_MARKUP.sub(_escaped, text)
        if "\n" in text:
            text = _INDENT.sub(lambda indent: "\u00a0" * len(indent[0]), text)
        return escape_line_starts(text, _LINE_MARKUP, starts_line)

    def code(self, text: str) -> str:
        return inline_code(text)

    def delimit(self, before: str, closing: str, opening: str, after: str) -> str:
        """CommonMark ignores emphasis between punctuation and a letter. A zero-width space counts as a letter."""
        delimiters = closing + opening
        if before == "!" and delimiters.startswith("["):  # would be an image
            return ZERO_WIDTH_SPACE + delimiters
        if not before or (before.isalnum() and after.isalnum() and len(set(delimiters)) < 2):
            return delimiters
        if opening or after not in _PUNCTUATION:
            closing = _EMPHASIS.sub(rf"{ZERO_WIDTH_SPACE}\g<0>", closing)
        if closing or before not in _PUNCTUATION:
            opening = _EMPHASIS.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", opening)
        return closing + opening


class SlackRenderer(Renderer):
    limit = 12_000
    native_tables = True
    spoilers = False
    _inline = _Inline()

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        parts: list[str] = []
        expanded = rows = table_characters = 0
        previous = None
        for block in blocks:
            first, rest, between = _margins(block) if block.nest else ("", "", "")
            tight = previous and block.tight and _may_touch(previous, block)
            parts += ("\n" if tight else f"\n{between}\n", first + self._content(block).replace("\n", "\n" + rest))
            if block.kind == "row":
                rows, table_characters = rows + 1, table_characters + len(parts[-1])
            expanded += not block.header and not (previous and previous.kind == block.kind == "text")
            previous = block
        # Entities are not decoded in code, so there an invisible character disarms a mention.
        text, plain = _PING.sub("<" + ZERO_WIDTH_SPACE, "".join(parts[1:])), unformatted(blocks)
        length = max(utf16_length(text), utf16_length(literal(plain)))
        loads = (
            length / self.limit,
            expanded / _MOST_BLOCKS,
            rows / _MOST_ROWS,
            table_characters / _MOST_TABLE_CHARACTERS,
        )
        return Bubble(text, plain=plain), max(loads)

    def _content(self, block: Block) -> str:
        spans = block.spans
        if block.kind == "code":
            fence = fence_for(block.text, 3)
            return f"{fence}{block.language}\n{block.text}\n{fence}"
        if block.kind == "rule":
            return "___" if block.nest else "---"  # "- ---" would be one rule, not an item
        if block.kind == "row":
            lines = [[self._inline.write(cell).replace("\n", " ").replace("|", "\\|") for cell in block.cells]]
            if not block.header:
                lines.append([_ALIGNMENTS[alignment] for alignment in block.alignments])
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        if block.kind == "heading":
            # Slack's headers are one short line of plain text, so a link in one would lose its target.
            is_simple = not block.nest and "\n" not in block.text and not any(span.url for span in spans)
            if is_simple and len(block.text) <= _LONGEST_HEADING:
                return f"{'#' * block.level} {self._inline.write(spans)}" + (" #" if block.text.endswith("#") else "")
            spans = emboldened(spans)
        return self._inline.write(spans).replace("\n", "  \n")


def _may_touch(previous: Block, block: Block) -> bool:
    """Whether Markdown keeps the two apart without a blank line."""
    if "row" in (previous.kind, block.kind):
        return block.header is not None
    if block.opens:
        starts_a_list = block.inherits == len(previous.nest)
        return not starts_a_list or (bool(block.text) and block.nest[-block.opens].number in (None, 1))
    return block.kind == "code" or previous.kind == "code"


def _margins(block: Block) -> tuple[str, str, str]:
    """What goes before the block's first line, before its others, and on a blank line above it."""
    first = rest = between = ""
    for index, container in enumerate(block.nest):
        marker = "> " if container.quote else "- " if container.number is None else f"{container.number}. "
        rest += marker if container.quote else " " * len(marker)
        if index < block.inherits:
            first = between = rest
        else:
            first += marker + {None: "", True: "[x] ", False: "[ ] "}[container.checked]
    return first, rest, between.rstrip()
