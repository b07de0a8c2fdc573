"""Blocks as Telegram text with entities, or as a rich message."""

import re
from collections.abc import Sequence
from typing import Any

from channels.markdown.blocks import Block, Span, Style
from channels.markdown.layout import RULE, gap, margins, outermost_quote, unformatted
from channels.markdown.spans import BARE_URL, emboldened, masked, restyled
from channels.messages import Bubble
from channels.renderer import Renderer, utf16_length

Json = dict[str, Any]

_MOST_ENTITIES = 100
_MOST_ENTITY_BYTES = 9000
_BYTES_PER_ENTITY = 24
_MOST_RICH_BLOCKS = 500
_URL_OR_MENTION = re.compile(rf"{BARE_URL}|(?<=\w)\.(?:com|org|net|io|me|social)/\S*|(?<![^\W_])(@[A-Za-z0-9_]{{2,}})")


class TelegramRenderer(Renderer):
    limit = 4096

    def __init__(self, rich: bool = False) -> None:
        self.rich = self.native_tables = rich

    def literal(self, text: str) -> Bubble:
        # Without entities, only an invisible word joiner keeps a username from pinging.
        if "@" in text:
            text = _URL_OR_MENTION.sub(lambda found: "@\u2060" + found[1][1:] if found[1] else found[0], text)
        return Bubble(text)

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        plain = self.literal(unformatted(blocks)).text
        load = utf16_length(plain) / self.limit
        if self.rich:
            tree, count = _rich_blocks(blocks)
            return Bubble(plain, {"rich_message": {"blocks": tree}}, plain), max(load, count / _MOST_RICH_BLOCKS)
        message = _Classic(blocks)
        if not message.entities:
            return Bubble(plain), load
        load = max(
            load,
            message.length / self.limit,
            len(message.entities) / _MOST_ENTITIES,
            (message.entity_bytes + _BYTES_PER_ENTITY * len(message.entities)) / _MOST_ENTITY_BYTES,
        )
        return Bubble("".join(message.parts), {"entities": message.entities}, plain), load


def _without_pings(spans: Sequence[Span]) -> Sequence[Span]:
    """Telegram looks for usernames everywhere but in code and links."""
    ranges: list[tuple[int, int, Style | None]] = [
        (*found.span(), "code") for found in _URL_OR_MENTION.finditer(masked(spans, " ")) if found[1]
    ]
    return restyled(spans, ranges) if ranges else spans


class _Classic:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.parts: list[str] = []
        self.entities: list[Json] = []
        self.length = self.entity_bytes = 0
        self.latest: dict[tuple[str, str], Json] = {}
        quote = None  # quotes cannot nest, so the outermost one stands for all
        for block in blocks:
            if self.parts:
                self.write(gap(block))
            start = self.length
            previous, quote = quote, outermost_quote(block) if block.nest else None
            if quote and quote is not previous:
                quoted = self.entity("blockquote", start)
            self.block(block)
            if quote:
                quoted["length"] = self.length - quoted["offset"]
        self.entities = [entity for entity in self.entities if entity["length"]]

    def write(self, text: str) -> None:
        self.parts.append(text)
        self.length += utf16_length(text)

    def entity(self, kind: str, start: int, **details: str) -> Json:
        self.entities.append({"type": kind, "offset": start, "length": self.length - start, **details})
        self.entity_bytes += sum([len(detail.encode()) for detail in details.values()]) if details else 0
        return self.entities[-1]

    def block(self, block: Block) -> None:
        indent = ""
        if block.nest:
            first, indent = margins(block)
            self.write(first)
        if block.kind == "code":
            start = self.length
            self.write(block.text)
            self.entity("pre", start, **({"language": block.language} if block.language else {}))
        elif block.kind == "rule":
            self.write(RULE)
        else:
            spans = emboldened(block.spans) if block.kind == "heading" else block.spans
            for text, styles, url in _without_pings(spans) if "@" in block.text else spans:
                start = self.length
                self.write(text.replace("\n", "\n" + indent) if indent else text)
                if styles:
                    self.style(start, _combinable(text, styles), url)

    def style(self, start: int, styles: Sequence[Style], url: str) -> None:
        for style in styles:
            key = (style, url if style == "link" else "")
            entity = self.latest.get(key)
            if entity and entity["offset"] + entity["length"] == start:
                entity["length"] = self.length - entity["offset"]
            elif style == "link":
                self.latest[key] = self.entity("text_link", start, url=url)
            else:
                self.latest[key] = self.entity(style, start)


def _combinable(text: str, styles: tuple[Style, ...]) -> Sequence[Style]:
    """Code can have no other style. It gives way to a link, and to a spoiler unless it keeps a name from pinging."""
    if "code" not in styles:
        return styles
    if "link" in styles or ("spoiler" in styles and "@" not in text):
        return [style for style in styles if style != "code"]
    return ("code",)


def _rich_blocks(blocks: Sequence[Block]) -> tuple[list[Json], int]:
    """The tree of rich blocks, and how many Telegram counts in it."""
    levels: list[list[Json]] = [[]]
    count = 0
    for block in blocks:
        shared = block.inherits
        del levels[shared + 1 :]
        for container in block.nest[shared:]:
            siblings = levels[-1]
            levels.append([])
            if container.quote:
                siblings.append({"type": "blockquote", "blocks": levels[-1]})
                continue
            item: Json = {"blocks": levels[-1]}
            if container.number is not None:
                item |= {"type": "1", "value": container.number}
            if container.checked is not None:
                item |= {"has_checkbox": True, "is_checked": container.checked}
            if (
                not siblings
                or siblings[-1]["type"] != "list"
                or siblings[-1]["items"][0].get("type") != item.get("type")
            ):
                siblings.append({"type": "list", "items": []})
                count += 1
            siblings[-1]["items"].append(item)
        count += block.opens + (2 if block.kind == "row" and not block.header else 1)
        if block.header:
            levels[-1][-1]["cells"].append(_rich_row(block))
        else:
            levels[-1].append(_rich_block(block))
    return levels[0], count


def _rich_block(block: Block) -> Json:
    match block.kind:
        case "rule":
            return {"type": "divider"}
        case "code":
            return {"type": "pre", "text": block.text} | ({"language": block.language} if block.language else {})
        case "row":
            return {"type": "table", "is_bordered": True, "cells": [_rich_row(block)]}
        case "heading":
            return {"type": "heading", "size": block.level, "text": _rich_text(block.spans)}
        case "text":
            return {"type": "paragraph", "text": _rich_text(block.spans)}


def _rich_row(row: Block) -> list[Json]:
    return [
        {"text": _rich_text(cell), "align": "left" if alignment == "None" else alignment.lower(), "valign": "top"}
        | ({} if row.header else {"is_header": True})
        for cell, alignment in zip(row.cells, row.alignments, strict=True)
    ]


def _rich_text(spans: Sequence[Span]) -> Any:
    pieces = []
    for text, styles, url in _without_pings(spans):
        piece: Any = text
        for style in reversed(styles):
            piece = {"type": "url", "text": piece, "url": url} if style == "link" else {"type": style, "text": piece}
        pieces.append(piece)
    return pieces[0] if len(pieces) == 1 else pieces or ""
