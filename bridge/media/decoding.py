"""Text in whatever encoding it was saved."""

import codecs
import re

from bridge.media.parsing import Unreadable

# chardet judges by the start of what it gets, and rows of digits there would drown a few accents further down.
LONG_ASCII = re.compile(rb"(?<=[ -~\s]{3})[ -~\s]+(?=[ -~\s]{3})")
DECLARATION = re.compile(rb"(charset|coding)\s*[=:].{0,40}", re.IGNORECASE)  # in HTML, XML or source code
# The Latin code pages often all but tie, and "Muñoz" would come out as "Muńoz". The commonest one wins a near tie.
# The Turkish one differs from it only where that has Icelandic letters, which are rarer.
ODDS = {"Windows-1252": 1.75, "Windows-1254": 1.76}


def decoded(data: bytes) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    # A stray byte in a log does not stop it from being UTF-8. Other encodings seldom form valid sequences.
    faults = text.count("\ufffd") - data.count("\ufffd".encode())
    if "\0" not in text and (not faults or faults * 5 <= len(text) - len(text.encode("ascii", "ignore"))):
        return text
    del text
    return data.decode(_guessed(data), errors="replace").replace("\0", "")


def _guessed(data: bytes) -> str:
    import chardet

    if b"\0" not in data and not data.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        head = found.end() if (found := DECLARATION.search(data, 0, 2048)) else 0
        data = data[:head] + LONG_ASCII.sub(b"", data[head:])
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(data, ignore_threshold=True, encoding_era=era, prefer_superset=True)
    encoding = max(guesses, key=lambda guess: guess["confidence"] * ODDS.get(guess["encoding"] or "", 1))["encoding"]
    if not encoding:
        raise Unreadable("unsupported")
    return encoding
