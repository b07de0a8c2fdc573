"""An incoming message's dialect, as standard Markdown."""

import re

from channels.markdown import compose

_DIFFERENCES = re.compile(
    r"```(?:(?P<language>[\w+#.-]+)\n)?(?P<block>[\s\S]+?)```"  # a fence needs no line of its own
    r"|(?P<kept>``.+?``|`[^`]+`|\\.)"
    r"|(?<!\w)__(?P<underlined>[^_\n]+)__(?!\w)"
    r"|^-# "  # small print
    r"|(?P<text>```|~~~|(?<=\]):|^[-=]+$)",  # an open fence, a link's definition and a heading's underline
    re.MULTILINE,
)


def as_markdown(text: str) -> str:
    return _DIFFERENCES.sub(_converted, text)


def _converted(found: re.Match[str]) -> str:
    if block := found["block"]:
        return compose.code_block(block.strip("\n"), found["language"] or "")
    if text := found["text"]:
        return "".join(f"\\{character}" for character in text)
    return found["kept"] or found["underlined"] or ""
