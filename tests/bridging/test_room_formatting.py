"""What a relayed message looks like on the other sides."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.features.rooms.packing import bubbles
from bridge.features.rooms.store import Copy
from channels.discord.markdown import as_markdown as from_discord
from channels.discord.render import DiscordRenderer
from channels.slack.markup import as_markdown as from_slack
from channels.slack.render import SlackRenderer
from channels.telegram.markdown import as_markdown as from_telegram
from channels.telegram.render import TelegramRenderer

PIECES = ["\n", "\n\n", "\r", "\u2028", "```", "> ", "- ", "1. ", "    ", "# ", "---", "**Eve** · Slack", "<div>", "|"]


def copy(name, body):
    return Copy("id", "origin", "1", "chat", name, name, f"**{name}** · Discord", body, "", "id")


def read(markdown):
    """The text under the heading, and its styles."""
    (bubble,) = bubbles([copy("Ada", markdown)], TelegramRenderer())
    styles = [entity["type"] for entity in bubble.extra["entities"][2:]]
    return bubble.text.partition("\n")[2].replace("\u2060", ""), styles


@pytest.mark.parametrize("renderer", [TelegramRenderer(), TelegramRenderer(True), DiscordRenderer(), SlackRenderer()])
@given(pieces=st.lists(st.sampled_from([*PIECES, "mine " * 500]), max_size=12))
def test_every_bubble_names_the_author_of_each_line(renderer, pieces):
    for bubble in bubbles([copy("Ada", "".join(["mine", *pieces])), copy("Bob", "yours")], renderer):
        author = None
        for line in filter(None, bubble.plain.splitlines()):
            if not line.startswith(">"):
                author = {"Ada · Discord": "mine", "Bob · Discord": "yours"}[line]
            assert author
            assert ("yours" if author == "mine" else "mine") not in line


@pytest.mark.parametrize(
    ("text", "kind", "offset", "length", "count"),
    [
        ("unbelievable", "italic", 2, 6, 1),
        ("Note:text", "bold", 0, 5, 1),
        ("v2", "bold", 1, 1, 1),
        ("wow!here", "text_link", 4, 4, 1),
        ("one\n\ntwo", "text_link", 0, 8, 2),
    ],
)
def test_telegram_styles_survive_wherever_they_begin(text, kind, offset, length, count):
    entity = {"type": kind, "offset": offset, "length": length, "url": "https://example.com"}
    assert read(from_telegram({"text": text, "entities": [entity]})) == (text, [kind] * count)


def test_a_slack_link_keeps_the_mark_before_it():
    assert read(from_slack("wow!<https://example.com|here>", {})) == ("wow!here", ["text_link"])


@pytest.mark.parametrize(
    ("typed", "text", "styles"),
    [
        ("```py\nx = 1```\nafter", "x = 1\n\nafter", ["pre"]),
        ("look ```\nx\n``` ok", "look\nx\nok", ["pre"]),
        ("__under__ `__init__` **bold**", "under __init__ bold", ["code", "bold"]),
        ("-# small\n---", "small\n---", []),
        ("[a]: b\n[a]", "[a]: b\n[a]", []),
    ],
)
def test_discords_dialect_is_understood(typed, text, styles):
    assert read(from_discord(typed)) == (text, styles)


async def test_a_code_block_from_discord_ends_where_discord_ends_it(bridge, sides):
    telegram, discord, _ = sides
    await bridge.start()
    await discord.say(discord.group(), "look ```\nx\n``` ok")
    await bridge.settled(1)
    assert telegram.texts(telegram.group())[0].endswith("look\nx\nok")


FORMULAS = ["$", "$$", "x^2", "a=b", " ", " x\ny", r"\alpha", r"\begin{cases}", r"\end{cases}", "&amp;", "<div>"]
BRACKETS = [r"\[", r"\]", r"\(", r"\)", "\\\\"]


@given(pieces=st.lists(st.sampled_from(FORMULAS + BRACKETS), max_size=10))
def test_nobodys_text_is_taken_for_a_formula(pieces):
    typed = "".join(["so ", *pieces, " end"])
    bold = {"type": "bold", "offset": 0, "length": 2}
    assert read(from_telegram({"text": typed, "entities": [bold]})) == (typed, ["bold"])
    assert read(from_slack(html.escape(typed, quote=False), {})) == (typed, [])
    assert read(from_discord(typed)) == (re.sub(r"\\([][()\\])", r"\1", typed), [])


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("__$x^2$__", "$x^2$"),
        ("`$x^2$` $y^2$", "$x^2$ $y^2$"),
        ("a\n\n    $x^2$", "a\n\n    $x^2$"),
        ("C:\\\nD:\\é", "C:\\\nD:é"),
        ("https://example.com/$a^2$", "https://example.com/$a^2$"),
    ],
)
def test_no_escape_shows_in_text_from_discord(typed, text):
    assert read(from_discord(typed))[0] == text
