"""Operations on styled text."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from channels.markdown.blocks import Block, Span, Style, text_of

# Brackets belong to a URL only in pairs, and the punctuation after it never does.
BARE_URL = r"https?://(?:[^\s<>`()\[\]\u3000-\u303f\uff00-\uff65]|\([\w%,.-]*\)|\[\w*\])+(?<![.,:;!?'\"])"
_LINKABLE = re.compile(r"https?://(?:[\w-]+\.)+(?:[^\W\d][\w-]+|\d+)(?::\d{1,4})?(?:[/?#].*)?", re.IGNORECASE)
_BREAKS_A_TARGET = re.compile(r"[\s\x00-\x1f<>()\\`|]")
_LONGEST_TARGET = 1000
_SPOILER = re.compile(r"(?<![A-Za-z0-9|])\|\|(?=[^\s|])((?:[^|]|\|(?!\|))+)(?<=\S)\|\|(?![A-Za-z0-9])")


def styled(span: Span, style: Style) -> Span:
    if style in span.styles:
        return span
    return Span(span.text, (*span.styles, style) if style == "code" else (style, *span.styles), span.url)


def emboldened(spans: Sequence[Span]) -> list[Span]:
    return merged(styled(span, "bold") for span in spans)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Without empty spans, and with neighbours that look alike as one."""
    result: list[Span] = []
    pending: list[str] = []
    for span in spans:
        if not span.text:
            continue
        if result and span.styles == result[-1].styles and span.url == result[-1].url:
            pending.append(span.text)
            continue
        if pending:
            _extend_last(result, pending)
        result.append(span)
    if pending:
        _extend_last(result, pending)
    return result


def _extend_last(spans: list[Span], texts: list[str]) -> None:
    text, styles, url = spans[-1]
    spans[-1] = Span(text + "".join(texts), styles, url)
    texts.clear()


def linked(label: Sequence[Span], target: str, around: tuple[Style, ...]) -> list[Span]:
    """A link, or its label and then its target in brackets where a platform might refuse or drop it."""
    text = text_of(label)
    if not text.strip() or text == target:
        return [Span(target, around)]
    if text == target.partition(":")[2]:  # mailto: or tel:
        return list(label)
    url = _BREAKS_A_TARGET.sub(lambda found: quote(found[0]), target)
    if len(url) > _LONGEST_TARGET or not _LINKABLE.fullmatch(url) or "://" in text or any(s.url for s in label):
        return [*label, Span(f" ({target})" if target else "", around)]
    depth = len(around)
    return [Span(span.text, (*around, "link", *span.styles[depth:]), url) for span in label]


def masked(spans: Sequence[Span], filler: str = "0") -> str:
    """The text with code and links blanked out, for patterns that must not look inside them."""
    return "".join([filler * len(text) if url or "code" in styles else text for text, styles, url in spans])


def masked_block(block: Block, filler: str = "0") -> str:
    """With its formulas blanked out too."""
    mask, position = masked(block.spans, filler), 0
    parts: list[str] = []
    for start, end in block.formulas:
        parts += (mask[position:start], filler * (end - start))
        position = end
    return "".join(parts) + mask[position:]


def restyled(spans: Sequence[Span], ranges: Iterable[tuple[int, int, Style | None]]) -> list[Span]:
    """Add a style to each of the ascending ranges of the text, or remove the range if the style is None."""
    result = []
    remaining = iter(ranges)
    current = next(remaining, None)
    offset = 0
    for text, styles, url in spans:
        done = 0
        while current and current[0] < offset + len(text):
            start, end, style = max(current[0] - offset, 0), current[1] - offset, current[2]
            result.append(Span(text[done:start], styles, url))
            if style:
                result.append(styled(Span(text[start:end], styles, url), style))
            done = end
            if end > len(text):
                break
            current = next(remaining, None)
        result.append(Span(text[done:], styles, url))
        offset += len(text)
    return merged(result)


def with_spoilers(spans: Sequence[Span]) -> list[Span]:
    ranges: list[tuple[int, int, Style | None]] = []
    for found in _SPOILER.finditer(masked(spans)):
        start, end = found.span(1)
        ranges += [(start - 2, start, None), (start, end, "spoiler"), (end, end + 2, None)]
    return restyled(spans, ranges)
