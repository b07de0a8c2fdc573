"""An incoming message's dialect, as standard Markdown."""

import re

from channels.markdown import compose

_DIFFERENCES = re.compile(
    r"```(?:(?P<language>[\w+#.-]+)\n)?(?P<block>[\s\S]+?)```"  # a fence needs no line of its own
    r"|(?P<kept>``.+?``|`[^`]+`|<(?:https?|mailto|tel):[^\s<>]+>|<(?:a?:\w+|t|id|/[^:<>\n]+):[\w:-]+>)"
    r"|\\(?P<escaped>[^0-9A-Za-z\s])"
    r"|(?P<sign>[$\\]|&(?=#?\w+;)|<(?=[A-Za-z/!?]))"  # Discord has no formulas, entities or HTML
    r"|(?:^|(?<=^> ))(?P<indent>\t| (?= {3}))(?![ \t]*+(?:[-*] |\d+\. |$))"  # nor does an indent make code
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
    if text := found["text"] or found["sign"]:
        return "".join(f"\\{character}" for character in text)
    if escaped := found["escaped"]:
        # After a backslash, a bracket would open a formula, and only ASCII's punctuation would hide the backslash.
        return found[0] if escaped.isascii() and escaped not in "[(" else f"&#{ord(escaped)};"
    if indent := found["indent"]:
        return f"&#{ord(indent)};"
    if underlined := found["underlined"]:
        return as_markdown(underlined)
    return found["kept"] or ""
