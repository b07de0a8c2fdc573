"""Blocks as Discord's dialect of Markdown."""

import re
from collections.abc import Callable, Sequence

from channels.markdown.blocks import Block
from channels.markdown.layout import RULE, checkbox, gap, outermost_quote, unformatted
from channels.markdown.spans import BARE_URL, emboldened
from channels.markdown.writer import ZERO_WIDTH_SPACE, InlineWriter, escape_line_starts
from channels.messages import Bubble
from channels.renderer import Renderer, utf16_length

_DEEPEST_HEADING = 3
# People copy these messages, so only what Discord would take for markup is escaped.
_INLINE_MARKUP = rf"""(?=[h`*_~|\\(<])(?:
      ({BARE_URL})
    | `
    | (?<![ ])\* | \*(?![ ])
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])
    | ~(?=~) | (?<=~)~ | \|(?=\|) | (?<=\|)\|
    | \\(?![A-Za-z0-9\s])
    | (?<=\])\(
    | <(?=https?://)
)"""
_LINE_MARKUP = re.compile(r"^[ \t]*(?:(?=(?:\#{1,3}|-\#|[-*]|>|>>>)\s)|\d+(?=\.\s))", re.MULTILINE)
_has_inline_markup = re.compile(r"[`*_~|\\\]<]").search
_touches_markup = re.compile(r"[^\s<]{0,200}?(?:[`*_~|\\<]|\]\()").match
_could_end_italics = re.compile(r"(?<!\\)_(?![A-Za-z0-9])").search


class _Inline(InlineWriter):
    def __init__(self, markup: str) -> None:
        self.markup = re.compile(markup, re.VERBOSE)

    def prose(self, text: str, starts_line: bool) -> str:
        if _has_inline_markup(text):
            text = self.markup.sub(_escaped, text)
        return escape_line_starts(text, _LINE_MARKUP, starts_line)

    def code(self, text: str) -> str:
        return f"`` {_with_backticks_apart(text, '``')} ``" if "`" in text else f"`{text}`"


_SPARING = _Inline(_INLINE_MARKUP)
_EVERY_UNDERSCORE = _Inline(_INLINE_MARKUP + "|_")


def literal(text: str) -> str:
    """Text that Discord shows as it is."""
    return _sparingly(lambda inline: inline.prose(text, True))


def _sparingly(write: Callable[[_Inline], str]) -> str:
    """The underscore in snake_case begins italics only if one in code or a URL, which stay unescaped, can end them."""
    text = write(_SPARING)
    return write(_EVERY_UNDERSCORE) if "_" in text and _could_end_italics(text) else text


def _escaped(found: re.Match[str]) -> str:
    if url := found[1]:  # Discord reads a URL up to the next space, and would take in a backslash on the way
        return f"<{url}>" if _touches_markup(found.string, found.end()) else url
    return "\\" + found[0]


def _with_backticks_apart(code: str, fence: str) -> str:
    """Discord has no longer fence to put around code that holds one."""
    return re.sub(f"{fence}+", lambda run: ZERO_WIDTH_SPACE.join(run[0]), code) if fence in code else code


class DiscordRenderer(Renderer):
    limit = 2000

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        text, plain = _sparingly(lambda inline: _message(blocks, inline)), unformatted(blocks)
        return Bubble(text, plain=plain), max(utf16_length(text), utf16_length(literal(plain))) / self.limit


def _message(blocks: Sequence[Block], inline: _Inline) -> str:
    parts: list[str] = []
    for block in blocks:
        text, separator = _content(block, inline), gap(block)
        if block.nest:
            text = _in_lists(text, block)
            if outermost_quote(block):  # quotes cannot nest, and must begin their line
                text = "> " + text.replace("\n", "\n> ")
            if not block.tight and any(container.quote for container in block.nest[: block.inherits]):
                separator = "\n> \n"
        parts += (separator, text)
    return "".join(parts[1:])


def _content(block: Block, inline: _Inline) -> str:
    if block.kind == "code":
        return f"```{block.language.replace('#', 'sharp')}\n{_with_backticks_apart(block.text, '```')}\n```"
    if block.kind == "rule":
        return RULE
    if block.kind != "heading":
        return inline.write(block.spans)
    if block.level > _DEEPEST_HEADING or block.nest or "\n" in block.text:
        return inline.write(emboldened(block.spans))
    return f"{'#' * block.level} {inline.write(block.spans)}"


def _in_lists(text: str, block: Block) -> str:
    first = rest = ""
    for index, item in enumerate(block.nest):
        if not item.quote:
            marker = "- " if item.number is None else f"{item.number}. "
            first += marker + checkbox(item) if index >= block.inherits else " " * len(marker)
            rest += " " * len(marker)
    if block.kind == "code":  # indentation would become part of the code
        return f"{first}\n{text}" if first.strip() else text
    return first + text.replace("\n", "\n" + rest)
