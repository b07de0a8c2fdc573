import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.turnreply.strategies import documents, unwrapped_soup, wrapped_soup
from turnreply import normalise_paragraphs, paragraphs, strip_reasoning


def visible(text):
    return re.sub(r"(?i)</?p>|\s", "", text)


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("", ""),
        ("a", "<p>a</p>"),
        ("a\r\n\r\nb", "<p>a</p>\r\n\r\n<p>b</p>"),
        ("a\n\n<p>b</p>\n\nc", "<p>a</p>\n\n<p>b</p>\n\n<p>c</p>"),
        ("<p>a</p> and more", "<p>a</p> <p>and more</p>"),
        ("<p>a\n\n<p>b</p>", "<p>a</p>\n\n<p>b</p>"),
        ("a</p>\nb</p>", "<p>a</p>\n\n<p>b</p>"),
        ("<p><p>a</p></p><p></p>", "<p>a</p>"),
        ("```\na\n\nb", "<p>```\na\n\nb</p>"),
        ("Use the <p> tag", "<p>Use the <p> tag</p>"),
        ("End with </p> and open with <p> again", "<p>\nEnd with </p> and open with <p> again\n</p>"),
    ],
)
def test_normal_form(text, normal):
    assert normalise_paragraphs(text) == normal


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        (" \n<p> </p></p>", []),
        ("<p>\t</p><p>a</p>\n<p>    </p>", ["a"]),
        ("a\n \t\nb", ["a", "b"]),
        ("<p>a\n\nb</p>", ["a\n\nb"]),
        ("<p>a\n\nb", ["a", "b"]),
        ("<p>a</p><P>b</P> <p>c", ["a", "b", "c"]),
        ("<p>\n  a\n</p>\n<p> b </p>", ["a", "b"]),
        ("<p>\n    a\n</p>\n<p>\n    b\n</p>", ["    a", "    b"]),
        ("Sure! <p>a</p>", ["Sure!", "a"]),
        ("<p>你好。<p>再见。</p>", ["你好。", "再见。"]),
        ("e.g. <p>a</p>", ["e.g. <p>a</p>"]),
        ("It is simple. <p> opens one.", ["It is simple. <p> opens one."]),
        ("<p>Use the <p> tag</p>\n\nand `</p>`", ["Use the <p> tag", "and `</p>`"]),
        ("<p>Like <p>a</p>\n\nb</p>", ["Like <p>a</p>\n\nb"]),
        ("1. <p>a</p>", ["1. <p>a</p>"]),
        ('<p class="x">a</p>', ['<p class="x">a</p>']),
        ("<p>``a ` </p>``</p>", ["``a ` </p>``"]),
        ("<p>a ` b</p>\n<p>c ` d</p>", ["a ` b", "c ` d"]),
        ("- a\n\n- b\n\nc", ["- a\n\n- b", "c"]),
        ("- ```\n  a\n\n  <p>\n  ```\n\nb", ["- ```\n  a\n\n  <p>\n  ```", "b"]),
        ("<p>```\na\n```</p><p>b</p>", ["```\na\n```", "b"]),
        ("```\n    ```\n\na\n```", ["```\n    ```\n\na\n```"]),
        ("```a``` b\n\nc", ["```a``` b", "c"]),
        ("> ```\n> a\n\nb", ["> ```\n> a", "b"]),
        ("```html\n<p>a</p>", ["```html\n<p>a</p>"]),
        ("a\n\n    <p>b</p>\n\n    c\n\nd", ["a", "    <p>b</p>\n\n    c", "d"]),
        ("<p>    a</p>\n\n<p>b</p>", ["    a", "b"]),
        ("<p>    a</p><p>b</p>", ["    a", "b"]),
        ("  <p>a</p>\n    <p>b</p>", ["a", "b"]),
    ],
)
def test_blocks(text, blocks):
    assert paragraphs(text) == blocks
    assert paragraphs(normalise_paragraphs(text)) == blocks


@given(wrapped_soup | st.text())
def test_normalising_twice_changes_nothing(text):
    once = normalise_paragraphs(text)
    assert normalise_paragraphs(once) == once


@given(wrapped_soup)
def test_normalising_keeps_the_blocks(text):
    assert paragraphs(normalise_paragraphs(text)) == paragraphs(text)


@given(wrapped_soup)
def test_nothing_visible_is_lost_or_reordered(text):
    assert visible(normalise_paragraphs(text)) == visible(text)
    assert visible("\n".join(paragraphs(text))) == visible(text)


@given(unwrapped_soup)
def test_no_added_wrapper_comes_back(text):
    assert "".join("".join(paragraphs(normalise_paragraphs(text))).split()) == "".join(text.split())


@given(documents(all_wrapped=True))
def test_normal_text_is_untouched(document):
    text, _ = document
    assert normalise_paragraphs(text) == text


@given(documents())
def test_half_wrapped_text_keeps_every_block(document):
    text, blocks = document
    assert paragraphs(text) == blocks


def test_no_preview_shows_a_wrapper():
    text = "<p>One.</p>\n\n<p>```py\nx = 1\n\ny = 2\n```</p><p>- a\n\n- b</p>\n<p>    code</p>\n<p>\nEnd\n</p>"
    for length in range(len(text) + 1):
        assert "<" not in "".join(paragraphs(strip_reasoning(text[:length], partial=True)))
