"""What a document holds besides its text is read, or marked as left out."""

import io
import zipfile

import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Text
from pypdf.generic import DictionaryObject, NameObject, TextStringObject

from bridge.media.documents import read_document
from bridge.media.parsing import Unreadable
from tests.media.office import docx, epub, odt, pptx, xlsx, zipped
from tests.media.samples import pdf, png, saved

SCAN = saved(Image.new("L", (60, 80)), "PDF")


async def text_of(name, data, most_chars=1000):
    return (await read_document(name, "", data, most_chars=most_chars)).text


def written(writer):
    writer.write(file := io.BytesIO())
    return file.getvalue()


def adding(package, parts):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()} | parts)


async def test_a_scanned_page_is_marked_even_if_it_bears_a_stamp():
    writer, scan = PdfWriter(clone_from=io.BytesIO(pdf("One", "Received"))), PdfReader(io.BytesIO(SCAN)).pages[0]
    writer.pages[1].merge_page(scan)
    writer.pages[0][NameObject("/Resources")] = writer.pages[1]["/Resources"]
    writer.add_page(scan)
    assert (await text_of("a.pdf", written(writer))).split("\n\n") == [
        "One",
        "Received",
        "[Page 2 has pictures, which were not read]",
        "[Page 3 has no text layer]",
    ]


async def test_a_pdfs_comments_and_filled_fields_are_read():
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Name:")))
    writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="Check this"))
    for name, key, value in [("name", "/V", TextStringObject("Zoë")), ("smoker", "/AS", NameObject("/Off"))]:
        field = {"/Subtype": NameObject("/Widget"), "/T": TextStringObject(name), key: value}
        writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in field.items()}))
    assert await text_of("a.pdf", written(writer)) == "Name:\n\n[Comment: Check this]\n\n[Field name: Zoë]"


@pytest.mark.parametrize(
    ("name", "data", "kinds"),
    [
        ("a.docx", adding(docx("Hi"), {"word/media/image1.png": png()}), "pictures"),
        ("a.docx", adding(docx("Hi"), {"word/comments.xml": '<w:comments><w:comment w:id="0"/>'}), "comments"),
        ("a.docx", adding(docx("Hi"), {"word/footer1.xml": "<w:t>Draft</w:t>"}), "page headers or footers"),
        ("a.xlsx", adding(xlsx([["Hi"]]), {"xl/charts/chart1.xml": "", "xl/media/1.jpeg": ""}), "pictures, charts"),
        ("a.pptx", adding(pptx("Hi"), {"ppt/comments/comment1.xml": '<p:cm authorId="0"/>'}), "comments"),
        ("a.odt", odt("Hi<o:annotation><t:p>Why?</t:p></o:annotation>"), "comments"),
        ("a.epub", adding(epub("Hi"), {"images/map.JPG": ""}), "pictures"),
        ("a.rtf", rb"{\rtf1\ansi Hi{\pict\pngblip 00}}", "pictures"),
        ("a.html", b'<p>Hi<img src="data:image/png;base64,AA"><iframe></iframe>', "pictures, frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_is_dropped_is_named_above_the_text(name, data, kinds):
    assert (await text_of(name, data)).startswith(f"[Not read from this file: {kinds}]\n\n")


async def test_a_thumbnail_and_empty_parts_are_no_loss():
    parts = {"docProps/thumbnail.jpeg": "", "word/comments.xml": "<w:comments />", "word/header1.xml": "<w:p/>"}
    assert (await text_of("a.docx", adding(docx("Hi"), parts))).strip() == "Hi"


@pytest.mark.parametrize("data", [SCAN, adding(docx(""), {"word/media/image1.png": png()})], ids=["pdf", "docx"])
async def test_marks_alone_are_no_text(data):
    with pytest.raises(Unreadable, match="no_text"):
        await text_of("file", data)
