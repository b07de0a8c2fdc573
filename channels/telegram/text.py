"""The text of an incoming message, as the model should read it."""

import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

# Where a rich node keeps its content, in reading order. An unknown kind of node still gives up its text.
RICH_CONTENT = ("summary", "text", "alternative_text", "expression", "blocks", "items", "cells", "caption", "credit")


def read_text(message: Json, me: Json) -> tuple[str, bool]:
    """The text without the bot's own mention, and whether there was one."""
    if "rich_message" in message:
        text, mentions = re.subn(rf"(?i)(?<!\S)@{me['username']}\b ?", "", _flatten(message["rich_message"]))
        return text.strip(), mentions > 0
    text = message.get("text") or message.get("caption") or ""
    entities = message.get("entities") or message.get("caption_entities")
    return _apply_entities(text, entities, me) if entities else (text, False)


def _apply_entities(text: str, entities: list[Json], me: Json) -> tuple[str, bool]:
    """Puts back what the client took out of the text: link targets and the marks around code."""
    units = text.encode("utf-16-le", "surrogatepass")

    def between(start: int, end: int | None) -> str:
        return units[2 * start : end and 2 * end].decode("utf-16-le", "replace")

    splices: list[tuple[int, int, str]] = []
    mentioned = False
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        match entity["type"]:
            case "mention" | "text_mention" if _names(entity, between(start, end), me):
                mentioned = True
                splices.append((start, end + (between(end, end + 1) == " "), ""))
            case "text_link":
                splices.append((end, end, f" ({entity['url']})"))
            case "code":
                splices += [(start, start, "`"), (end, end, "`")]
            case "pre":
                splices += [(start, start, f"```{entity.get('language', '')}\n"), (end, end, "\n```")]
    text, position = "", 0
    for start, end, insert in sorted(splices, key=lambda splice: splice[:2]):
        text += between(position, start) + insert
        position = max(position, end)
    text += between(position, None)
    return text.strip() if mentioned else text, mentioned


def _names(mention: Json, shown: str, me: Json) -> bool:
    return bool(mention["user"]["id"] == me["id"] if "user" in mention else shown[1:].lower() == me["username"].lower())


def _flatten(node: Any) -> str:
    match node:
        case str():
            return node
        case list():
            return "".join(map(_flatten, node))
        case {"type": "url", "text": label, "url": url}:
            return shown if (shown := _flatten(label)) == url else f"{shown} ({url})"
        case {"type": "pre", "text": code}:
            return f"```{node.get('language', '')}\n{_flatten(code)}\n```"
        case {"label": label, "blocks": blocks}:
            return f"{label} {_flatten({'blocks': blocks})}"
        case dict():
            return "\n".join(filter(None, _lines(node)))
    return ""


def _lines(node: Json) -> Iterator[str]:
    for key in RICH_CONTENT:
        if key == "cells":
            yield from (" | ".join(map(_flatten, row)) for row in node.get(key, ()))
        elif key in ("blocks", "items"):
            yield from map(_flatten, node.get(key, ()))
        else:
            yield _flatten(node.get(key))
