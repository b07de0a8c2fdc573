"""Lists and quotes drawn with characters, and blocks as unformatted text."""

from collections.abc import Sequence

from channels.markdown.blocks import Block, Container, Span

RULE = "─" * 10
_BULLETS = "•◦▪"
_INDENT = "    "


def gap(block: Block) -> str:
    return "\n" if block.tight else "\n\n"


def checkbox(item: Container) -> str:
    return "" if item.checked is None else "☑ " if item.checked else "☐ "


def outermost_quote(block: Block) -> Container | None:
    return next((container for container in block.nest if container.quote), None)


def margins(block: Block) -> tuple[str, str]:
    """What goes before the block's first line, and before its others, to show the lists that it is in."""
    first = rest = ""
    for index, item in enumerate(block.nest):
        if item.quote:
            continue
        if index < block.inherits:
            first += _INDENT
        elif item.number is not None:
            first += f"{item.number}. {checkbox(item)}"
        else:
            first += checkbox(item) or _BULLETS[len(rest) // len(_INDENT) % len(_BULLETS)] + " "
        rest += _INDENT
    if block.kind == "code":  # a margin would be copied with the code
        return first.rstrip() + "\n" if first.strip() else "", ""
    return first, rest


def unformatted(blocks: Sequence[Block]) -> str:
    parts: list[str] = []
    for block in blocks:
        text = RULE if block.kind == "rule" else _with_targets(block.spans)
        if block.nest:
            first, rest = margins(block)
            text = first + text.replace("\n", "\n" + rest)
            if outermost_quote(block):
                text = "> " + text.replace("\n", "\n> ")
        parts += (gap(block), text)
    return "".join(parts[1:]).rstrip()


def _with_targets(spans: Sequence[Span]) -> str:
    if len(spans) == 1 and not spans[0].url:
        return spans[0].text
    parts, target = [], ""
    for text, _, url in spans:
        if target and url != target:
            parts.append(f" ({target})")
        parts.append(text)
        target = url
    return "".join(parts) + (f" ({target})" if target else "")
