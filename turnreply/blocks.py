"""Puts a reply's paragraphs into `<p>` wrappers, and takes them out again."""

from turnreply.scanner import TAG, scan


def paragraphs(text: str) -> list[str]:
    """The Markdown source of each block, without wrappers. Text outside any wrapper is split at blank lines."""
    return [text[block.start : block.end] for block in scan(text)]


def normalise_paragraphs(text: str) -> str:
    """Wrap each paragraph that is not yet in a complete `<p>…</p>`, and drop stray wrappers."""
    pieces: list[str] = []
    position = 0
    for block in scan(text):
        start, end = block.with_wrappers or (block.start, block.end)
        gap = text[position:start]
        if "<" in gap:
            gap = "\n\n" if pieces else ""
        pieces += gap, text[start:end] if block.with_wrappers else _wrap(text[start:end])
        position = end
    rest = text[position:]
    return "".join(pieces) + ("" if "<" in rest else rest)


def close_fence(text: str) -> str:
    """Close a fence that is still open, so that what is appended does not become code."""
    blocks = scan(text) if "```" in text or "~~~" in text else []
    if not blocks or not blocks[-1].missing_fence:
        return text
    last = blocks[-1]
    end = last.end if last.with_wrappers else len(text)
    return text[:end].removesuffix("\n") + "\n" + last.missing_fence + text[end:]


def _wrap(paragraph: str) -> str:
    wrapped = f"<p>{paragraph}</p>"
    if not TAG.search(paragraph) or paragraphs(wrapped) == [paragraph]:
        return wrapped
    # A tag in the paragraph passed for the closer. Wrappers on their own lines prevent that,
    # but the closer must stay put where a line break would open a fence.
    return f"<p>\n{paragraph}</p>" if scan(paragraph)[-1].missing_fence else f"<p>\n{paragraph}\n</p>"
