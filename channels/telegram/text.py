"""Text with entities, as the model should read it."""

import re
import time
from typing import Any

Json = dict[str, Any]

QUOTES = ("blockquote", "expandable_blockquote")
MARKS = {"code": "`", "strikethrough": "~~"}  # the styles that change what a text means


def read_text(text: str, entities: list[Json] | None, me: Json | None = None) -> tuple[str, bool]:
    """The text without the bot's own mention, and whether there was one.

    It puts back what the client took out: link targets, and the marks around code, quotes and struck words.
    """
    if not entities:
        return text, False
    units = text.encode("utf-16-le", "surrogatepass")

    def between(start: int, end: int | None) -> str:
        return units[2 * start : end and 2 * end].decode("utf-16-le", "replace")

    splices: list[tuple[int, int, str]] = []
    closings: list[tuple[int, int, str]] = []
    mentioned = False
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        match kind := entity["type"]:
            case "mention" | "text_mention" if me and _names(entity, between(start, end), me):
                mentioned = True
                splices.append((start, end + (between(end, end + 1) == " "), ""))
            case "text_link":
                closings.append((end, end, f" ({entity['url']})"))
            case "date_time":
                closings.append((end, end, f" ({utc(entity['unix_time'])})"))
            case "pre":
                splices.append((start, start, f"```{entity.get('language', '')}\n"))
                closings.append((end, end, "\n```"))
            case _ if kind in MARKS:
                splices.append((start, start, MARKS[kind]))
                closings.append((end, end, MARKS[kind]))
            case _ if kind in QUOTES:
                for line in re.findall(r".+\n?|\n", between(start, end)):
                    splices.append((start, start, "> "))
                    start += len(line.encode("utf-16-le")) // 2
    text, position = "", 0
    # Where several meet, the inner entity closes first, and all close before the next opens.
    for start, end, insert in sorted(closings[::-1] + splices, key=lambda splice: splice[:2]):
        text += between(position, start) + insert
        position = max(position, end)
    text += between(position, None)
    return text.strip() if mentioned else text, mentioned


def text_field(holder: Json, field: str) -> str:
    """A field whose entities are kept beside it, as a poll's `question` has `question_entities`."""
    return read_text(holder.get(field, ""), holder.get(f"{field}_entities"))[0]


def name_of(party: Json) -> str:
    """Of a user or a chat."""
    return str(party.get("title") or f"{party.get('first_name', '')} {party.get('last_name', '')}".strip())


def utc(unix_time: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(unix_time))


def button_target(button: Json) -> str:
    """The address that it opens or the text that it copies. Callback data is not for people."""
    opens = button.get("web_app") or button.get("login_url") or button
    return str(opens.get("url") or button.get("copy_text", {}).get("text", ""))


def _names(mention: Json, shown: str, me: Json) -> bool:
    return bool(mention["user"]["id"] == me["id"] if "user" in mention else shown[1:].lower() == me["username"].lower())
