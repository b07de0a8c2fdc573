"""Finds what a document holds that its converter drops, so that the model does not take the text for all of it."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator

MOST_SEARCHED = 3_000_000  # bytes of each part
PICTURES, COMMENTS, HEADERS, HIDDEN = (
    "pictures",
    "comments",
    "page headers or footers",
    "hidden rows, columns or sheets",
)
# What is dropped, the name of a part that shows it, and what that part must contain.
IN_ZIP = (
    (PICTURES, r"(?i)(?!docProps/|Thumbnails/).*\.(png|jpe?g|gif|bmp|tiff?|webp|svg|[ew]mf)", rb""),
    ("charts", r"xl/charts/chart[^/]*\.xml", rb""),
    ("embedded objects", r"\w+/embeddings/[^/]+(?<!\.xlsx)|Object \d+/content\.xml", rb""),  # an xlsx is a chart's data
    (COMMENTS, r"(word|xl|ppt)/(comments/)?(modernC|c)omment[^/]*\.xml", rb"<(\w+:)?(comment|cm) "),
    (COMMENTS, r"xl/comments\d*\.bin", rb""),
    (COMMENTS, r"content\.xml", rb":annotation[ >]"),
    (HEADERS, r"word/(header|footer)\d*\.xml", rb"<w:t[ >]"),
    (HEADERS, r"styles\.xml", rb"<style:(header|footer)>\s*<text:p[^>]*[^/]>"),
    (HIDDEN, r"xl/workbook\.xml", rb'state="(hidden|veryHidden)"'),
    (HIDDEN, r"xl/worksheets/[^/]+\.xml", rb' hidden="(1|true)"'),
    (HIDDEN, r"content\.xml", rb'table:visibility="(collapse|filter)"|table:display="false"'),
)
IN_RTF = ((PICTURES, rb"\\pict\b"), (COMMENTS, rb"\\annotation\b"), (HEADERS, rb"\\(header|footer)[lrf]?\b"))
IN_PAGE = ((PICTURES, r"(?i)<img\b"), ("frames", r"(?i)<i?frame\b"))


def noted(text: str, left_out: Iterable[str]) -> str:
    """The note comes first, since the end of a long text is cut off."""
    kinds = ", ".join(dict.fromkeys(left_out)) if text.strip() else ""
    return f"[Not read from this file: {kinds}]\n\n{text}" if kinds else text


def left_out_of_page(source: str) -> Iterator[str]:
    return (kind for kind, sign in IN_PAGE if re.search(sign, source))


def left_out_of_office_file(data: bytes) -> Iterator[str]:
    if data.startswith(b"{\\rtf"):
        yield from (kind for kind, sign in IN_RTF if re.search(sign, data))
        return
    if data.startswith(b"PK"):
        try:
            yield from _in_zip(data)
            return
        except Exception:  # zipfile raises many kinds, and the converter has read what matters
            pass
    yield "any pictures, comments, headers, footers or hidden cells that it may have"


def _in_zip(data: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        for kind, name, sign in IN_ZIP:
            parts = filter(re.compile(name).fullmatch, package.namelist())
            if any(not sign or re.search(sign, package.open(part).read(MOST_SEARCHED)) for part in parts):
                yield kind
