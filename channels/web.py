"""The web page's renderer. Its channel is in `bridge/web/`, since it reads the engine's tables."""

import re
import sys
from collections.abc import Sequence
from typing import Any

from channels.markdown.blocks import Block, Container, Span
from channels.markdown.spans import BARE_URL
from channels.messages import Bubble
from channels.renderer import Renderer

NAME = "web"

Node = list[Any]  # [tag, attributes, *children], where a child is a node or text

_TAGS = {"bold": "strong", "italic": "em", "strikethrough": "del", "code": "code"}
_BARE_URL = re.compile(f"({BARE_URL})")


class TreeRenderer(Renderer):
    """Elements as data, in `extra["nodes"]`. The page builds them one by one, so no text is ever read as HTML."""

    limit = sys.maxsize // 8
    native_tables = True
    native_formulas = True

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        root: Node = ["div", {}]
        opened: list[tuple[Container, Node]] = []
        for block in blocks:
            kept = 0
            while kept < min(len(opened), len(block.nest)) and opened[kept][0] is block.nest[kept]:
                kept += 1
            del opened[kept:]
            for container in block.nest[kept:]:
                opened.append((container, _open(container, opened[-1][1] if opened else root)))
            _add(block, opened[-1][1] if opened else root)
        return Bubble("", {"nodes": root[2:]}), 0

    def literal(self, text: str) -> Bubble:
        return Bubble("", {"nodes": [["p", {}, text]]})


def _open(container: Container, parent: Node) -> Node:
    if container.quote:
        parent.append(quote := ["blockquote", {}])
        return quote
    tag = "ul" if container.number is None else "ol"
    if len(parent) == 2 or parent[-1][0] != tag:
        parent.append([tag, {}])
    attributes: dict[str, object] = {} if container.number is None else {"value": container.number}
    if container.checked is not None:
        attributes["class"] = "done" if container.checked else "to-do"
    parent[-1].append(item := ["li", attributes])
    return item


def _add(block: Block, parent: Node) -> None:
    match block.kind:
        case "row":
            if block.header is None or len(parent) == 2:
                parent.append(["table", {}])
            tag, cells = "td" if block.header else "th", zip(block.cells, block.alignments, strict=False)
            parent[-1].append(["tr", {}, *([tag, {"class": side.lower()}, *_inline(cell)] for cell, side in cells)])
        case "code" if block.formulas:
            parent.append(["div", {"class": "formula"}, ["code", {}, block.text]])
        case "code":
            parent.append(["pre", {"data-language": block.language}, ["code", {}, block.text]])
        case "rule":
            parent.append(["hr", {}])
        case "heading":
            parent.append([f"h{min(block.level + 2, 6)}", {}, *_inline(block.spans)])  # below the page's own
        case _:
            parent.append(["p", {}, *_inline(block.spans)])


def _inline(spans: Sequence[Span]) -> list[Node | str]:
    """The parse gives an image as a link, and only http and https targets as links."""
    nodes: list[Node | str] = []
    for text, styles, url in spans:
        pieces = [text] if url or "code" in styles else _BARE_URL.split(text)
        inner = [["a", {"href": piece}, piece] if index % 2 else piece for index, piece in enumerate(pieces) if piece]
        for style in reversed(styles):
            if style == "link":
                inner = [["a", {"href": url}, *inner]]
            elif style == "tex":
                inner = [["span", {"class": "formula"}, *inner]]
            elif style == "spoiler":
                inner = [["span", {"class": "spoiler", "tabindex": 0}, *inner]]
            else:
                inner = [[_TAGS[style], {}, *inner]]
        nodes += inner
    return nodes
