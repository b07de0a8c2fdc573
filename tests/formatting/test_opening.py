import re

import pytest

from channels.bubbles import opening, split
from channels.plain import SourceRenderer
from tests.formatting.readers import DISCORD, RICH, TELEGRAM
from turnreply import normalise_paragraphs

REPLY = """Some **bold words**, *italic*, _more_, ~~gone~~, ||secret||, `code` and [a link](https://example.com/a).

## Steps

1. **First** step
   - [x] nested

```python
print(1)
```

| Name | Size |
|------|-----:|
| **a** | 1 |
| b | 2 |

> Quoted &amp; ***done***."""
STREAMS = pytest.mark.parametrize("reply", [REPLY, normalise_paragraphs(REPLY)], ids=["bare", "wrapped"])


def previews(reply, renderer, whole=False):
    found = (opening(reply[:length], renderer, whole=whole, partial=True) for length in range(len(reply) + 1))
    return [bubble for bubble in found if bubble]


@STREAMS
@pytest.mark.parametrize("reader", [TELEGRAM, RICH, DISCORD], ids=["telegram", "rich", "discord"])
def test_no_preview_shows_broken_markup(reader, reply):
    bubbles = previews(reply, reader.renderer)
    for bubble in bubbles:
        assert not re.search(r"[*_`~|#<>\[\]]|http|&a", reader.read(bubble)[0]), bubble.text
    assert bubbles[-1:] == reader.split(reply, whole=False, most=1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a **bol", "a bol"),
        ("a `cod", "a cod"),
        ("a [link](ht", "a link"),
        ("it was ||the butl", "it was"),
        ("2 * 3, snake_case, a[0] and", "2 * 3, snake_case, a[0] and"),
        ("a\n\n```py", "a"),
        ("```py\nx = a[", "x = a["),
        ("Title\n-", "Title"),
        ("<p>a</p>\n\n<p", "a"),
    ],
)
def test_a_preview_shows_the_text_that_is_settled(text, shown):
    assert opening(text, TELEGRAM.renderer, whole=False, partial=True).text == shown


@pytest.mark.parametrize("text", ["", "<", "<p>", "**", "```py\n", "| a | b |\n", "## ", "1."])
def test_there_is_no_preview_until_something_is_visible(platform, text):
    assert opening(text, platform.renderer, whole=False, partial=True) is None


def test_the_opening_of_a_long_text_is_a_full_bubble(platform):
    bubble = opening("Start.\n\n" + "Some more words follow here. " * 20_000, platform.renderer, whole=False)
    text, _ = platform.read(bubble)
    assert text.startswith("Start.")
    assert len(text) > 0.9 * platform.renderer.limit


@STREAMS
@pytest.mark.parametrize("whole", [True, False])
def test_source_previews_only_grow(reply, whole):
    (final,) = split(reply, SourceRenderer(), whole=whole, most=1)
    texts = [bubble.text for bubble in previews(reply, SourceRenderer(), whole)]
    assert all(final.text.startswith(text) for text in texts)
    assert texts == sorted(texts, key=len)
    assert texts[-1] == final.text
