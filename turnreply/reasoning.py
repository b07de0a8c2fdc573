"""Removes the reasoning that some models write into their text."""

import re

from turnreply.markdown_code import TagFinder, fence_at, line_end

_NAMES = ("think", "thinking", "thought", "reasoning", "scratchpad", "seed:think", "mm:think")
_TAG = re.compile(rf"<(?P<closing>/?)(?P<name>{'|'.join(_NAMES)})>", re.IGNORECASE)
_TAG_OR_WRAPPER = re.compile(rf"{_TAG.pattern}|<p>", re.IGNORECASE)
_QUOTED_TAG = re.compile(rf"(?<=[\s(]`){_TAG.pattern}`", re.IGNORECASE)
_HIDDEN_TAGS = [f"<{slash}{name}>" for name in (*_NAMES, "p") for slash in ("", "/")]
_FRAGMENTS = frozenset(tag[:length] for tag in _HIDDEN_TAGS for length in range(1, len(tag)))
_SPACE_BEFORE_ANSWER = re.compile(r"\s*\n|\s*")


def strip_reasoning(text: str, *, partial: bool = False) -> str:
    """`text` without `<think>…</think>` and its kin, closed or not. Such a tag in code is content.

    With `partial`, the text is still streaming, and an end that may yet become a hidden tag is held back.
    """
    if "<" not in text:
        return text
    if partial:
        text = _without_undecided_end(text)
    if not _TAG.search(text):
        return text

    kept: list[str] = []
    kept_from = position = 0
    end = -1
    tags = TagFinder(text, _TAG_OR_WRAPPER)
    while position < len(text):
        if fence := fence_at(text, position):
            position = fence.end
        if position > end:
            end = line_end(text, position)
        tag = tags.find(position, end)
        if not tag:
            position = end + 1
        elif not tag["name"]:
            position = tag.end()  # a fence may open right after a wrapper
        else:
            # Some chat templates put the opener in the prompt, so all before a first closer is reasoning.
            kept.append("" if tag["closing"] and not kept else text[kept_from : tag.start()])
            kept_from = position = tag.end() if tag["closing"] else _end_of_reasoning(text, tag)
    if not kept:
        return text
    answer = "".join(kept) + text[kept_from:]
    return answer if kept[0].strip() else _SPACE_BEFORE_ANSWER.sub("", answer, count=1)


def _end_of_reasoning(text: str, opener: re.Match[str]) -> int:
    """Fences count for nothing here: reasoning is full of code that was begun and dropped."""
    nested = set()
    for tag in _TAG.finditer(text, opener.end()):
        name = tag["name"].lower()
        if _QUOTED_TAG.match(text, tag.start()):
            continue
        if not tag["closing"]:
            nested.add(name)
        elif name == opener["name"].lower() or name not in nested:
            return tag.end()
    return len(text)


def _without_undecided_end(text: str) -> str:
    before, bracket, after = text.rpartition("<")
    ending = bracket + after
    may_become_code = before.endswith("`") and _TAG.fullmatch(ending) and not _TAG.search(before)
    return before if may_become_code or ending.lower() in _FRAGMENTS else text
