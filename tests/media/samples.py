"""Real files to send: PDFs, pictures and voice notes."""

import io
import os
import random
import shutil
import subprocess
from pathlib import Path

import av
import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def pdf(*pages, password=None):
    """One page for each text, which is Latin-1."""
    writer = PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    for text in pages:
        page = writer.add_blank_page(595, 842)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
        content = StreamObject()
        content.set_data(f"BT /F1 12 Tf 72 770 Td <{text.encode('latin-1').hex()}> Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, owner_password="owner")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


HEIC = (Path(__file__).parent / "sideways.heic").read_bytes()  # upright, it is 64 by 96, red above blue; it has EXIF
LOCKED_DOCX = (Path(__file__).parent / "locked.docx").read_bytes()  # its password is "secret"


def saved(picture, format="PNG", **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def png(side=8, seed=0):
    """A square of noise, which takes three bytes a pixel."""
    return saved(Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side * side)), compress_level=0)


def speech(text):
    """The text spoken by espeak-ng, as a voice note. Without espeak-ng the test is skipped, except in CI."""
    if not shutil.which("espeak-ng"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("espeak-ng is not installed")
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout"]
    return voice_note(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)


def voice_note(wav):
    """Ogg Opus, as Telegram and Discord send it."""
    file = io.BytesIO()
    with av.open(io.BytesIO(wav)) as source, av.open(file, "w", format="ogg") as target:
        stream = target.add_stream("libopus", rate=48_000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return file.getvalue()
