"""Styled text back to Markdown, for the platforms that take a dialect of it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from channels.markdown.blocks import Span, Style

ZERO_WIDTH_SPACE = "\u200b"
_DELIMITERS = {"bold": "**", "italic": "*", "strikethrough": "~~", "spoiler": "||"}


class InlineWriter(ABC):
    @abstractmethod
    def prose(self, text: str, starts_line: bool) -> str: ...

    @abstractmethod
    def code(self, text: str) -> str: ...

    def delimit(self, before: str, closing: str, opening: str, after: str) -> str:
        """The delimiters to put between two characters."""
        return closing + opening

    def write(self, spans: Sequence[Span]) -> str:
        if len(spans) == 1 and not spans[0].styles:
            return self.prose(spans[0].text.strip(), True)
        parts = [""]
        opened: tuple[Style, ...] = ()
        target = space = ""
        for text, styles, url in spans:
            if "code" in styles:
                written, styles, trailing = self.code(text), tuple([s for s in styles if s != "code"]), ""
            elif core := text.strip():
                # Delimiters must touch the text, so the spaces at its ends go outside them.
                leading, _, trailing = text.partition(core)
                space += leading
                written = self.prose(core, not styles and (len(parts) == 1 or "\n" in space))
            else:
                space += text
                continue
            kept = 0
            for old, new in zip(opened, styles, strict=False):
                if old != new or (old == "link" and url != target):
                    break
                kept += 1
            closing, opening = _closing(opened[kept:], target), _opening(styles[kept:])
            if space and len(parts) > 1:
                parts += (closing, space, opening, written)
            else:
                parts += (self.delimit(parts[-1][-1:], closing, opening, written[0]), written)
            opened, target, space = styles, url, trailing
        return "".join(parts) + _closing(opened, target)


def escape_line_starts(text: str, before_marker: re.Pattern[str], starts_line: bool) -> str:
    """Put a backslash after each match, which would otherwise begin a list, a quote or a heading."""
    if "\n" not in text and (not starts_line or text[:1].isalpha()):
        return text
    return before_marker.sub(lambda found: found[0] + "\\" if starts_line or found.start() else found[0], text)


def _opening(styles: Sequence[Style]) -> str:
    return "".join([_DELIMITERS.get(style, "[") for style in styles]) if styles else ""


def _closing(styles: Sequence[Style], target: str) -> str:
    return "".join([_DELIMITERS.get(style) or f"]({target})" for style in reversed(styles)]) if styles else ""
