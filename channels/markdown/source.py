"""What is done to Markdown source before it is parsed."""

import re
from collections import Counter
from collections.abc import Sequence

import pyromark
import regex
from pyromark.event import BrokenLink

from turnreply.formula_signs import LABEL

# A noncharacter, which the parser takes for a letter. It is put in to steer the parser, and taken out of its output.
NUDGE = "\ufdd0"
FORMULA_MARK = "\ufdd1"  # another, in the placeholder of a formula

_UNPRINTABLE = re.compile(f"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f{NUDGE}{FORMULA_MARK}]")
_DELIMITERS = re.compile(r"\*+|~~")
_is_cjk = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u3001-\u303f\u30fc\uff01-\uff65]").match
_is_punctuation = regex.compile(r"(?!\\)[\p{P}\p{S}]").match
_MARKUP = re.compile(r"[\\`*_~|\[\]<>&#$]|^[-+=]|(?<=\d)[.)](?!\S)|:(?=-)", re.MULTILINE)
_FORMULA_OPENER = re.compile(rf"\\\[(?!{LABEL}\\\])")
_INDENT = re.compile(r"^[ \t](?=.*\S)", re.MULTILINE)


def escape(text: str) -> str:
    """Markdown that shows `text` literally."""
    if not (_MARKUP.search(text := printable(text)) or _INDENT.search(text)):
        return text
    escaped = _MARKUP.sub(r"\\\g<0>", text)
    escaped = _FORMULA_OPENER.sub("&#91;", escaped)
    escaped = _INDENT.sub(lambda found: f"&#{ord(found[0])};", escaped)
    # Spoilers are found after the parse, when backslashes are gone, so a word joiner keeps the bars apart.
    return re.sub(r"\|(?=\\\|)", "|\u2060", escaped)


def printable(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub(" ", text)


def with_cjk_emphasis(source: str) -> str:
    """CommonMark ignores a delimiter between punctuation and a letter, as in `**注意：**这是`."""
    return source if source.isascii() else _DELIMITERS.sub(_nudged, source)


def _nudged(run: re.Match[str]) -> str:
    before, after = run.string[run.start() - 1 : run.start()], run.string[run.end() : run.end() + 1]
    if _is_cjk(before) or _is_cjk(after):
        if _is_punctuation(before) and after.isalnum():
            return NUDGE + run[0]
        if before.isalnum() and _is_punctuation(after):
            return run[0] + NUDGE
    return run[0]


def label_key(label: str) -> str:
    return " ".join(label.replace(NUDGE, "").casefold().split())


def take_definitions(sources: Sequence[str]) -> tuple[Sequence[str], dict[str, str]]:
    """The sources without the link definitions that any of them uses, and the targets of those.

    An unused definition stays as text, since `[Note]: important` was meant to be read.
    """
    if not any("]:" in source for source in sources):
        return sources, {}
    mentions: Counter[str] = Counter()

    def count(link: BrokenLink) -> None:
        mentions[label_key(link["reference"])] += 1

    for source in sources:
        pyromark.html(_defining_nothing(source), broken_link_callback=count)
    targets: dict[str, str] = {}
    remainders = []
    for source in sources:
        data, kept, position = source.encode(), [], 0
        for label, definition in pyromark.reference_definitions(source).items():
            key = label_key(label)
            if mentions[key] > 1 and key not in targets:  # the definition itself is one mention
                targets[key] = definition["dest"]
                kept.append(data[position : definition["span"]["start"]])
                position = definition["span"]["end"]
        remainders.append(_defining_nothing(b"".join([*kept, data[position:]]).decode()))
    return remainders, targets


def _defining_nothing(source: str) -> str:
    return source.replace("]:", f"]{NUDGE}:")
