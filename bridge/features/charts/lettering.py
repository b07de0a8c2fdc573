"""Which font each part of a text needs, in what order the parts stand, and about how wide a text is."""

import re
import unicodedata
from typing import NamedTuple

SIZE = 20
LATIN, EMOJI = "Noto Sans", "Noto Emoji"
SCRIPTS = (
    "Arabic Armenian Bengali Devanagari Ethiopic Georgian Gujarati Gurmukhi Hebrew Kannada Khmer Lao Malayalam Myanmar"
    " Oriya Sinhala Tamil Telugu Thai"
)
FAMILIES = {script.upper(): f"Noto Sans {script}" for script in SCRIPTS.split()}  # by a Unicode name's first word
KANA = re.compile("[\u3040-\u30ff]")
INVISIBLE = re.compile("[\0-\x1f\x7f-\x9f\ufe0e\ufe0f\ufffe\uffff]")  # XML refuses some of them
SIGNS_AND_WORDS = re.compile(r"[-+$€£]?\w(?:.*\w)?%?|.")
MIRRORED = dict(zip("()[]{}<>«»", ")(][}{><»«", strict=True))


class FontRun(NamedTuple):
    text: str
    family: str


def spans(text: str) -> list[FontRun]:
    """From left to right. The renderer drops and repeats letters if it is given several scripts in one text."""
    text, cjk = INVISIBLE.sub("", text), "Noto Sans CJK JP" if KANA.search(text) else "Noto Sans CJK SC"
    if {_family(character, cjk) for character in text if not character.isascii()} == {cjk}:
        return [FontRun(text, cjk)]
    runs: list[FontRun] = []
    for character in text:
        joins = runs and (character == " " or unicodedata.category(character) in ("Mn", "Cf"))
        family = runs[-1].family if joins else _family(character, cjk)
        runs.append(FontRun((runs.pop().text if runs and runs[-1].family == family else "") + character, family))
    if len(runs) < 2:
        return runs
    parts = []
    for run in runs:
        pieces = SIGNS_AND_WORDS.findall(run.text) if run.family == LATIN else re.findall(r"\S(?:.*\S)?| ", run.text)
        parts += [FontRun(piece, run.family) for piece in pieces]
    directions = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    if next(directions, "L") == "L":
        return parts
    return [part._replace(text=MIRRORED.get(part.text, part.text)) for part in reversed(parts)]


def width_of(text: str, size: int = SIZE) -> float:
    """An estimate."""
    return size * sum(map(_ems, text))


def fitted(text: str, room: float, size: int = SIZE) -> str:
    """It loses its middle, since long labels often differ only at their end."""
    shown, kept = text, len(text)
    while kept > 2 and width_of(shown, size) > room:
        kept -= 1
        shown = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return shown


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if _is_wide(character) or character in "mwMWжшщюЖШЩЮ%@…":
        return 1
    return 0.3 if character in " .,:;'!|iljtfI()-" else 0.7 if character.isupper() else 0.6


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WFH"


def _family(character: str, cjk: str) -> str:
    if unicodedata.category(character) in ("So", "Sk") and (character >= "\U0001f000" or _is_wide(character)):
        return EMOJI
    if _is_wide(character):
        return cjk
    return FAMILIES.get(unicodedata.name(character, "").partition(" ")[0], LATIN)
