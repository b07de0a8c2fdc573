"""An incoming message's formatting, as Markdown."""

from collections import deque

from channels.markdown import compose
from channels.telegram.text import Json

MARKERS = {"bold": "**", "italic": "*", "strikethrough": "~~", "spoiler": "||"}
QUOTES = ("blockquote", "expandable_blockquote")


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
                parts += [
                    compose.prose(between(position, start)),
                    _marked(entity, between(start, stop), convert(start, stop)),
                ]
                position = stop
        return "".join([*parts, compose.prose(between(position, end))])

    return convert(0, len(units) // 2)


def _marked(entity: Json, text: str, source: str) -> str:
    kind = entity["type"]
    if kind in MARKERS:
        return compose.styled(MARKERS[kind], source)
    if kind in QUOTES:
        return f"\n{compose.quoted(source)}\n\n"
    if kind == "text_link":
        return compose.link(source, entity["url"])
    if kind == "pre":
        return compose.code_block(text, entity.get("language", ""))
    return compose.code(text) if kind == "code" else source
