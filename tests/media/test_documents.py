import subprocess
import sys

import pytest

from bridge.media import isolation
from bridge.media.documents import read_document
from bridge.media.parsing import Unreadable
from tests.media.samples import pdf


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("main.py", b"    return 1\n", "    return 1\n"),
        ("notes", "\ufeff你好".encode(), "你好"),
        ("old.txt", b"caf\xe9", "café"),
        ("report.pdf", pdf("Café (one)", "", "Two"), "Café (one)\n\nTwo"),
        ("unnamed", pdf("Hello"), "Hello"),
        ("no-copying.pdf", pdf("Hello", password=""), "Hello"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_text_is_read(name, data, expected):
    assert await read_document(name, "", data, most_chars=100) == (expected, False)


@pytest.mark.parametrize("data", [b"abc\n\ndefghi", pdf("abc", "def", "ghi")], ids=["text", "pdf"])
async def test_a_long_text_is_cut_and_says_so(data):
    assert await read_document("file", "", data, most_chars=5) == ("abc\n\n", True)


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("archive.txt", b"PK\3\4\x14\0\0\0", "unsupported"),
        ("empty.txt", b"", "no_text"),
        ("blank.txt", b" \n", "no_text"),
        ("scan.pdf", pdf("", ""), "no_text"),
        ("locked.pdf", pdf("Hello", password="secret"), "encrypted"),
        ("half.pdf", pdf("Hello")[:200], "damaged"),
        ("zeros.pdf", bytes(1_000_000), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unreadable_file_says_why(name, data, reason):
    with pytest.raises(Unreadable) as raised:
        await read_document(name, "", data, most_chars=100)
    assert raised.value.reason == reason


async def test_a_pdf_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(isolation, "WALL_SECONDS", 0)
    with pytest.raises(Unreadable, match="too_slow"):
        await read_document("slow.pdf", "", pdf("Hello"), most_chars=100)


def test_the_bot_itself_imports_no_heavy_library():
    script = "import sys, bridge.local, bridge.media.documents, bridge.media.speech; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"av", "faster_whisper", "gguf", "huggingface_hub", "numpy", "pypdf", "xllamacpp"}.isdisjoint(loaded)
