"""Slack's incoming text, made readable."""

import re
from collections.abc import Mapping

_MENTION = re.compile(r"<([@#]\w+)\|?>")
_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def unnamed_mentions(text: str) -> list[str]:
    """Such as "@U123" and "#C123"."""
    return list(dict.fromkeys(_MENTION.findall(text)))


def without_mention(text: str, user: str) -> str:
    return re.sub(rf"<@{user}(\|[^<>]*)?> ?", "", text)


def readable(text: str, names: Mapping[str, str]) -> str:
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

    return _TOKEN.sub(spell_out, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
