"""Blocks as Discord's dialect of Markdown."""

import re
from collections.abc import Sequence

from channels.markdown.blocks import Block
from channels.markdown.layout import RULE, checkbox, gap, is_quoted, unformatted
from channels.markdown.spans import BARE_URL, emboldened
from channels.markdown.writer import ZERO_WIDTH_SPACE, InlineWriter
from channels.messages import Bubble
from channels.renderer import Renderer, utf16_length

_DEEPEST_HEADING = 3
# People copy these messages, so only what Discord would take for markup is escaped.
_INLINE_MARKUP = re.compile(
    rf"""(?=[h`*_~|\\(])(?:
      ({BARE_URL})
    | `
    | (?<![ ])\* | \*(?![ ])
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])
    | ~(?=~) | (?<=~)~ | \|(?=\|) | (?<=\|)\|
    | \\(?![A-Za-z0-9\s])
    | (?<=\])\(
    )""",
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"^([ \t]*)(?=(?:\#{1,3}|-\#|[-*]|>|>>>)\s)|^([ \t]*\d+)(?=\.\s)", re.MULTILINE)
_has_inline_markup = re.compile(r"[`*_~|\\\]]").search


def literal(text: str) -> str:
    """Text that Discord shows as it is."""
    return _escaped(text, True)


def _escaped(text: str, starts_line: bool) -> str:
    if _has_inline_markup(text):
        text = _INLINE_MARKUP.sub(lambda found: found[1] or "\\" + found[0], text)
    if "\n" in text or (starts_line and not text[:1].isalpha()):
        text = _LINE_MARKUP.sub(lambda found: found[0] + "\\" if starts_line or found.start() else found[0], text)
    return text


class _Inline(InlineWriter):
    def prose(self, text: str, starts_line: bool) -> str:
        return _escaped(text, starts_line)

    def code(self, text: str) -> str:
        return f"`` {_with_backticks_apart(text, '``')} ``" if "`" in text else f"`{text}`"


def _with_backticks_apart(code: str, fence: str) -> str:
    """Discord has no longer fence to put around code that holds one."""
    return re.sub(f"{fence}+", lambda run: ZERO_WIDTH_SPACE.join(run[0]), code) if fence in code else code


class DiscordRenderer(Renderer):
    limit = 2000
    _inline = _Inline()

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        parts: list[str] = []
        for block in blocks:
            text, separator = self._content(block), gap(block)
            if block.nest:
                text = _in_lists(text, block)
            if is_quoted(block):  # quotes cannot nest, and must begin their line
                text = "> " + text.replace("\n", "\n> ")
                if not block.tight and any(c.quote for c in block.nest[: len(block.nest) - block.opens]):
                    separator = "\n> \n"
            parts += (separator, text)
        text, plain = "".join(parts[1:]), unformatted(blocks)
        return Bubble(text, plain=plain), max(utf16_length(text), utf16_length(literal(plain))) / self.limit

    def _content(self, block: Block) -> str:
        if block.kind == "code":
            return f"```{block.language.replace('#', 'sharp')}\n{_with_backticks_apart(block.text, '```')}\n```"
        if block.kind == "rule":
            return RULE
        if block.kind != "heading":
            return self._inline.write(block.spans)
        if block.level > _DEEPEST_HEADING or block.nest or "\n" in block.text:
            return self._inline.write(emboldened(block.spans))
        return f"{'#' * block.level} {self._inline.write(block.spans)}"


def _in_lists(text: str, block: Block) -> str:
    first = rest = ""
    for index, item in enumerate(block.nest):
        if not item.quote:
            marker = "- " if item.number is None else f"{item.number}. "
            first += marker + checkbox(item) if index >= len(block.nest) - block.opens else " " * len(marker)
            rest += " " * len(marker)
    if block.kind == "code":  # indentation would become part of the code
        return f"{first}\n{text}" if first.strip() else text
    return first + text.replace("\n", "\n" + rest)
