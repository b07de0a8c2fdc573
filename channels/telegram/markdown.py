"""An incoming message's formatting, as Markdown."""

import re
from collections import deque

from channels.markdown import compose
from channels.telegram.text import QUOTES, Json, utc

MARKERS = {"bold": "**", "italic": "*", "strikethrough": "~~", "spoiler": "||"}
WORD_JOINER = "\u2060"
_TOUCHING = re.compile(r"\w\S")  # what is outside an entity's edge, then what is inside


def as_markdown(message: Json) -> str | None:
    """None if there is no formatting."""
    if not (entities := message.get("entities") or message.get("caption_entities")):
        return None
    units = (message.get("text") or message.get("caption") or "").encode("utf-16-le", "surrogatepass")
    # Outermost first. Of two with the same range, a block goes outside and code inside.
    rank = {"blockquote": 0, "expandable_blockquote": 0, "code": 2, "pre": 2}
    ahead = deque(
        sorted(entities, key=lambda entity: (entity["offset"], -entity["length"], rank.get(entity["type"], 1)))
    )

    def between(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", "replace")

    def convert(position: int, end: int) -> str:
        parts = []
        while ahead and ahead[0]["offset"] < end:
            entity = ahead.popleft()
            start, stop = max(position, entity["offset"]), min(end, entity["offset"] + entity["length"])
            if start < stop:
                in_word = any(map(_TOUCHING.match, (between(start - 1, start + 1), between(stop - 1, stop + 1)[::-1])))
                parts += [
                    compose.prose(between(position, start)),
                    _marked(entity, between(start, stop), convert(start, stop), in_word),
                ]
                position = stop
        return "".join([*parts, compose.prose(between(position, end))])

    return convert(0, len(units) // 2)


def _marked(entity: Json, text: str, source: str, in_word: bool) -> str:
    kind = entity["type"]
    if kind in MARKERS:
        padding = WORD_JOINER * in_word  # a marker that touches a letter may be read as text
        return compose.styled(padding + MARKERS[kind] + padding, source)
    if kind in QUOTES:
        return f"\n{compose.quoted(source)}\n\n"
    if kind == "text_link":
        return compose.link(source, entity["url"])
    if kind == "date_time":
        return f"{source} ({utc(entity['unix_time'])})"
    if kind == "pre":
        return compose.code_block(text, entity.get("language", ""))
    return compose.code(text) if kind == "code" else source
