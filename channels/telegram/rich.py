"""An incoming rich message's blocks, as plain text or as Markdown. An unknown kind of node still gives up its text."""

from collections.abc import Iterator
from typing import Any

from channels.markdown import compose
from channels.telegram.markdown import MARKERS
from channels.telegram.text import QUOTES, Json, button_target, utc

MOST_COLUMNS = 20  # Telegram's own limit
SCRIPTS = {"superscript": "^", "subscript": "_"}
TARGETS = ("url", "email_address", "phone_number")  # each keeps its target in a field of the same name


class PlainReader:
    """Keeps only the marks that carry meaning."""

    gap = "\n"

    def blocks(self, blocks: list[Json]) -> str:
        return self.gap.join(part for block in blocks for part in self._parts(block) if part)

    def inline(self, node: Any) -> str:
        match node:
            case str():
                return self.prose(node)
            case list():
                return "".join(map(self.inline, node))
            case {"type": "code", "text": code}:
                return compose.inline_code(PLAIN.inline(code))
            case {"expression": formula}:
                return self.formula(formula)
            case {"alternative_text": emoji}:
                return self.prose(emoji)
            case {"button": button}:
                return self.link(["[", button["text"], "]"], button_target(button))
            case {"type": "date_time", "text": text, "unix_time": moment}:
                return self.inline([text, f" ({utc(moment)})"])
            case {"type": kind, "text": text} if kind in TARGETS:
                return self.link(text, node[kind])
            case {"type": kind, "text": text} if kind in SCRIPTS:
                return self.inline([f"{SCRIPTS[kind]}(", text, ")"])
            case {"type": kind, "text": text} if kind in MARKERS:
                return self.styled(kind, self.inline(text))
            case {"text": text, "credit": credit}:
                return self.inline([text, " — ", credit])
            case {"text": text}:
                return self.inline(text)
        return ""

    def prose(self, text: str) -> str:
        return text

    def styled(self, kind: str, source: str) -> str:
        return compose.styled(MARKERS[kind], source) if kind == "strikethrough" else source

    def link(self, label: Any, target: str) -> str:
        return self.inline(label if target in ("", PLAIN.inline(label)) else [label, f" ({target})"])

    def formula(self, latex: str, display: bool = False) -> str:
        return f"$${latex}$$" if display else f"${latex}$"

    def table(self, rows: list[list[str]]) -> str:
        return "\n".join(map(" | ".join, rows))

    def _parts(self, block: Json) -> Iterator[str]:
        yield self.inline(block.get("summary"))
        match block:
            case {"type": "pre", "text": code}:
                yield compose.code_block(PLAIN.inline(code), block.get("language", "")).strip("\n")
            case {"type": "heading", "text": text}:
                yield self.styled("bold", self.inline(text))
            case {"type": "divider"}:
                yield "---"
            case {"expression": formula}:
                yield self.formula(formula, display=True)
            case {"items": items}:
                yield "\n".join(map(self._item, items))
            case {"cells": rows}:
                yield self.table(self._grid(rows))
            case {"buttons": buttons}:
                yield " ".join(self.inline({"button": button}) for button in buttons)
            case _:
                body = self.inline(block.get("text")) + self.blocks(block.get("blocks", []))
                yield compose.quoted(body) if block.get("type") in (*QUOTES, "pullquote") else body
        yield self.inline(block.get("caption"))
        if credit := block.get("credit"):
            yield self.inline(["— ", credit])

    def _item(self, item: Json) -> str:
        label = self.prose(item["label"]) if "value" in item or item["label"][:1].isalnum() else "-"
        box = ("☑ " if item.get("is_checked") else "☐ ") if item.get("has_checkbox") else ""
        return f"{label} {box}" + self.blocks(item["blocks"]).replace("\n", "\n  ")

    def _grid(self, rows: list[list[Json]]) -> list[list[str]]:
        """A merged cell leaves blanks in the places that it covers, so that the others keep their columns."""
        grid = []
        covered_until: dict[int, int] = {}  # column -> the first row in which it is free again
        for number, row in enumerate(rows):
            texts: list[str] = []
            for cell in row:
                while covered_until.get(len(texts), 0) > number:
                    texts.append("")
                for part in range(min(cell.get("colspan") or 1, MOST_COLUMNS)):
                    covered_until[len(texts)] = number + cell.get("rowspan", 1)
                    texts.append("" if part else self.inline(cell.get("text")).replace("\n", " "))
            grid.append(texts)
        return grid


class MarkdownReader(PlainReader):
    gap = "\n\n"

    def prose(self, text: str) -> str:
        return compose.prose(text)

    def styled(self, kind: str, source: str) -> str:
        return compose.styled(MARKERS[kind], source)

    def link(self, label: Any, target: str) -> str:
        return compose.link(self.inline(label), target) if "://" in target else super().link(label, target)

    def formula(self, latex: str, display: bool = False) -> str:
        return compose.code(latex)

    def table(self, rows: list[list[str]]) -> str:
        width = max(map(len, rows), default=0)
        lines = [row + [""] * (width - len(row)) for row in rows]
        lines.insert(1, ["---"] * width)
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


PLAIN, MARKDOWN = PlainReader(), MarkdownReader()
