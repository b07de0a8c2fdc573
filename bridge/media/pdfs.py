"""A PDF's text, with a mark wherever a page shows something that is not text. It runs in a child process."""

import io
from collections.abc import Iterator
from typing import Any

from pypdf import PageObject, PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError
from pypdf.generic import ArrayObject, DictionaryObject

from bridge.media.parsing import Unreadable

NO_COMMENTS = ("/Link", "/Popup")  # a pop-up only shows another annotation's text
_NOTHING = DictionaryObject()


def pdf_text(data: bytes, chars: int) -> str:
    """Stops after the page that reaches `chars`. Empty if there would be nothing but marks."""
    parts, length = [], 0
    try:
        for number, page in enumerate(PdfReader(io.BytesIO(data)).pages, 1):
            (text, has_pictures), notes = _drawn(page), list(_annotations(page))
            parts.append(text or f"[Page {number} has no text layer]")
            if text and has_pictures:
                parts.append(f"[Page {number} has pictures, which were not read]")
            parts += notes
            if (length := length + len(text) + sum(map(len, notes))) >= chars:
                break
    except FileNotDecryptedError:
        raise Unreadable("encrypted") from None
    except LimitReachedError:
        raise Unreadable("too_complex") from None
    return "\n\n".join(parts) if length else ""


def _drawn(page: PageObject) -> tuple[str, bool]:
    """Its text, and whether it draws a picture. Pages may share their resources, so having one is not enough."""
    names, has_pictures = set(_picture_names(page, set())), False

    def note(operator: bytes, operands: Any, *_: Any) -> None:
        nonlocal has_pictures
        if operator == b"INLINE IMAGE" or (operator == b"Do" and not names.isdisjoint(map(str, operands))):
            has_pictures = True

    return page.extract_text(visitor_operand_before=note).strip(), has_pictures


def _picture_names(holder: DictionaryObject, seen: set[int]) -> Iterator[str]:
    objects = _dictionary(_dictionary(holder.get("/Resources")).get("/XObject"))
    if id(objects) in seen:
        return
    seen.add(id(objects))
    for name, value in objects.items():
        if (drawn := _dictionary(value)).get("/Subtype") == "/Image":
            yield name
        else:
            yield from _picture_names(drawn, seen)


def _annotations(page: PageObject) -> Iterator[str]:
    """Comments and what was filled into a form, neither of which is in the text layer."""
    listed = _value(page, "/Annots")
    for annotation in map(_dictionary, listed if isinstance(listed, ArrayObject) else ()):
        if (kind := annotation.get("/Subtype")) == "/Widget":
            field = annotation if "/T" in annotation else _dictionary(annotation.get("/Parent"))
            value = _value(annotation, "/AS") or _value(field, "/V")  # a checkbox or a radio button has a state
            if (shown := _words(value)) and value != "/Off":
                yield f"[Field {_words(_value(field, '/TU') or _value(field, '/T'))}: {shown}]"
        elif kind not in NO_COMMENTS and (comment := _words(_value(annotation, "/Contents"))):
            yield f"[Comment: {comment}]"


def _words(value: Any) -> str:
    if isinstance(value, ArrayObject):
        return ", ".join(_words(each.get_object()) for each in value)
    return value.strip() if isinstance(value, str) else ""


def _value(holder: DictionaryObject, key: str) -> Any:
    found = holder.get(key)
    return None if found is None else found.get_object()


def _dictionary(value: Any) -> DictionaryObject:
    """A broken reference must not cost the page its text."""
    found = None if value is None else value.get_object()
    return found if isinstance(found, DictionaryObject) else _NOTHING
