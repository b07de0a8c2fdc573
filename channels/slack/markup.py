"""Slack's incoming text, made readable, or made Markdown."""

import re
from collections.abc import Mapping

from channels.markdown import compose

_MENTION = re.compile(r"<([@#]\w+)\|?>")
_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_MRKDWN = re.compile(
    r"```(?P<block>[\s\S]+?)```|`(?P<code>[^`\n]+)`|(?P<token><[^<>]+>)|(?P<quote>(?:^&gt;.*\n?)+)"
    # A span ends at the next marker of its kind, so that no input makes the search go back.
    r"|(?<!\w)(?P<span>\*(?!\s)[^*\n]+(?<!\s)\*|_(?!\s)[^_\n]+(?<!\s)_|~(?!\s)[^~\n]+(?<!\s)~)(?![^\W_])",
    re.MULTILINE,
)
_MARKERS = {"*": "**", "_": "*", "~": "~~"}


def unnamed_mentions(text: str) -> list[str]:
    """Such as "@U123" and "#C123"."""
    return list(dict.fromkeys(_MENTION.findall(text)))


def without_mention(text: str, user: str) -> str:
    return re.sub(rf"<@{user}(\|[^<>]*)?> ?", "", text)


def readable(text: str, names: Mapping[str, str]) -> str:
    return _spelt_out(text, names).strip()


def as_markdown(text: str, names: Mapping[str, str], *, in_quote: bool = False) -> str:
    parts, position = [], 0
    for found in _MRKDWN.finditer(text):
        parts += [compose.prose(_spelt_out(text[position : found.start()], names)), _converted(found, names, in_quote)]
        position = found.end()
    return "".join([*parts, compose.prose(_spelt_out(text[position:], names))])


def _converted(found: re.Match[str], names: Mapping[str, str], in_quote: bool) -> str:
    if block := found["block"]:
        return compose.code_block(_spelt_out(block, names).strip("\n"))
    if code := found["code"]:
        return compose.code(_spelt_out(code, names))
    if span := found["span"]:
        return compose.styled(_MARKERS[span[0]], as_markdown(span[1:-1], names, in_quote=True))
    if found["quote"] and not in_quote:
        return compose.quoted(as_markdown(re.sub("(?m)^&gt; ?", "", found[0]), names, in_quote=True)) + "\n\n"
    target, _, label = found[0][1:-1].partition("|")
    if found["token"] and label and "://" in target:
        return compose.link(compose.prose(_spelt_out(label, names)), _spelt_out(target, names))
    return compose.prose(_spelt_out(found[0], names))


def _spelt_out(text: str, names: Mapping[str, str]) -> str:
    def spell_out(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[0] in "@#":
            return target[0] + (label or names.get(target) or target[1:])
        if target in ("!here", "!channel", "!everyone"):
            return "@" + target[1:]
        if target[0] == "!":  # a user group or a date
            return label or "@" + target.rpartition("^")[2]
        # Slack turns a typed "example.com" into a link with that label.
        if label and label in (target, target.partition(":")[2].removeprefix("//")):
            return label
        return f"{label} ({target})" if label else target

    return _TOKEN.sub(spell_out, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
