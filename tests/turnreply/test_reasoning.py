import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.turnreply.strategies import documents, model_soup, wrapped_soup
from turnreply import strip_reasoning


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>plan</think>\n\nHello", "Hello"),
        ("<THINKING>plan</Thinking> Hello", "Hello"),
        ("<seed:think>plan</seed:think>Hello", "Hello"),
        ("<thinking>plan</think>Hello", "Hello"),
        ("<think>a<thought>b</thought>c</think>Hello", "Hello"),
        ("a <reasoning>plan</reasoning>b <think>more</think>c", "a b c"),
        ("Hello<think>never closed", "Hello"),
        ("no opener\n</think>\nHello", "Hello"),
        ("<think>plan</think>Hello</think>", "Hello"),
        ("<think>```py\ndropped</think>Hello", "Hello"),
        ("<think>a ` b</think>`Hello`", "`Hello`"),
        ("<think>it ends at `</think>`, so</think>Hello", "Hello"),
        ("<think>plan</think>\n    code", "    code"),
        ("<think>plan</think>```\n<think>\n```", "```\n<think>\n```"),
        ("```\ncode\n```\n<think>plan</think>", "```\ncode\n```\n"),
        ("<p>```\ncode\n```</p><think>plan</think>", "<p>```\ncode\n```</p>"),
    ],
)
def test_reasoning_is_removed(text, answer):
    assert strip_reasoning(text) == answer


@pytest.mark.parametrize(
    "text",
    ["`<think>`", "``a ` </think>``", "~~~\n<think>\n", "- ```\n  </think>\n  ```", "<thinker> a<b", " ends in <thi"],
)
def test_code_and_lookalikes_are_content(text):
    assert strip_reasoning(text) == text


@pytest.mark.parametrize("ending", ["<", "</", "<p", "</P", "<thi", "</think", "<reasonin"])
def test_a_stream_holds_back_what_may_become_a_tag(ending):
    assert strip_reasoning(f"Hello {ending}", partial=True) == "Hello "


@pytest.mark.parametrize("text", ["a <b", "a < b", "<pre", "<p>a</p>"])
def test_a_stream_holds_back_nothing_else(text):
    assert strip_reasoning(text, partial=True) == text


@pytest.mark.parametrize("answer", ["Hello", "Close it with `</think>`."])
@pytest.mark.parametrize("reasoning", ["", "<think>plan</think>\n"])
def test_a_preview_only_grows_towards_the_answer(reasoning, answer):
    text, shown = reasoning + answer, ""
    for length in range(len(text) + 1):
        preview = strip_reasoning(text[:length], partial=True)
        assert preview.startswith(shown)
        shown = preview
    assert shown == answer


@given(wrapped_soup | st.text())
def test_text_without_reasoning_is_untouched(text):
    assert strip_reasoning(text) == text


@given(wrapped_soup, documents())
def test_only_the_answer_is_left_whatever_the_reasoning_holds(reasoning, document):
    answer, _ = document
    assert strip_reasoning(f"<think>{reasoning}</think>\n{answer}") == answer


@given(model_soup)
def test_stripping_only_deletes(text):
    original = iter(text)
    assert all(character in original for character in strip_reasoning(text))
