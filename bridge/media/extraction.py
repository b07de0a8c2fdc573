"""A child process that turns a document into text. Each format imports only its own library."""

import itertools
import re
from typing import Any

from bridge.media.decoding import decoded
from bridge.media.omissions import left_out_of_office_file, left_out_of_page, noted
from bridge.media.parsing import Unreadable, serve

MOST_TAGS = 200_000  # each takes up to 1 KB to convert


def extract(data: bytes, kind: str, most_chars: str) -> bytes:
    """A byte that says whether there was more, and the text. An office file's kind is its suffix, if it has one."""
    chars, shortened = int(most_chars), False
    if kind == "pdf":
        from bridge.media.pdfs import pdf_text

        text = pdf_text(data, chars + 1)
    elif kind == "html":
        source = decoded(data)
        if beyond := next(itertools.islice(re.finditer("<", source), MOST_TAGS, None), None):
            source, shortened = source[: beyond.start()], True
        text = noted(_html(source), left_out_of_page(source))
    elif kind == "text":
        text = decoded(data)
    else:
        start = _first_rows(data)
        text, shortened = noted(_office(start or data, kind), left_out_of_office_file(data)), bool(start)
    # A font's character map can yield lone surrogates, which cannot be stored.
    return bytes([shortened or len(text) > chars]) + text[:chars].encode(errors="replace")


class _Fields:
    """Writes out what a form's fields show, which the converter would drop."""

    def visit_input(self, node: Any, kind: str, _name: str | None, value: str | None) -> dict[str, str]:
        attributes = node.attributes()
        if kind.lower() in ("checkbox", "radio"):
            return {"custom": "[x] " if "checked" in attributes else "[ ] "}
        shown = "" if kind.lower() in ("hidden", "password") else value or attributes.get("placeholder")
        return {"custom": f" [{shown}] " if shown else ""}


def _html(source: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        preprocessing=PreprocessingOptions(enabled=False),  # it would drop headers, menus and forms
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        compact_tables=True,
        br_in_tables=True,
        sup_symbol="^",  # or 2³ would read 23
        sub_symbol="~",
    )
    fields: Any = _Fields() if "<input" in source.lower() else None  # a visitor needs only the methods that it uses
    return convert(source, options, fields).content or ""


def _first_rows(data: bytes) -> bytes | None:
    from bridge.media.workbooks import first_rows

    return first_rows(data) if data.startswith(b"PK") and b"xl/worksheets/" in data else None


def _office(data: bytes, suffix: str) -> str:
    import anydoc

    format = anydoc.format_from_bytes(data) or anydoc.format_from_extension(suffix)  # a locked file hides its kind
    try:
        return anydoc.to_markdown_bytes(data, format, ocr="reject")  # "hosted" would upload the file
    except anydoc.EncryptedError:
        raise Unreadable("encrypted") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("too_complex") from None
    except anydoc.UnsupportedError:
        raise Unreadable("damaged" if format else "unsupported") from None
    except anydoc.MalformedError as error:
        raise Unreadable("too_complex" if "out of memory" in str(error) else "damaged") from None


if __name__ == "__main__":
    serve(extract)
