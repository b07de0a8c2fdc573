import pytest
from aiogram.types import InputRichMessage, MessageEntity

from channels.discord import render as discord
from channels.messages import Bubble
from channels.slack import render as slack
from tests.formatting.readers import DISCORD, RICH, SLACK, TELEGRAM, covered, visible

TABLE = "| 名前 | Qty | Note |\n|---|--:|:-:|\n| りんご | 3 | ok |\n| Pear | 12 | ripe |"
WIDE_TABLE = (
    "| Language | Good for |\n|-|-|\n| Python | scripts, data and the web, among other things |\n| C | a<br>b |"
)


def only(reader, source):
    (bubble,) = reader.split(source)
    reader.read(bubble)
    return bubble


def entities(source):
    bubble = only(TELEGRAM, source)
    return [(entity["type"], covered(bubble, entity)) for entity in bubble.extra.get("entities", [])]


@pytest.mark.parametrize(
    "text",
    [
        "List<String> where a<b && c>d",
        "<div>\nkept\n</div>",
        "one\ntwo",
        "2*3*4 and x**2 + y**2",
        "__init__.py",
        "~5~ or a || b || c",
        "https://example.com/_a_/b?c=1&d=2",
        "[Note]: important",
        "**bold _mixed up, [link]( `tick",
    ],
)
def test_text_that_only_looks_like_markup_is_shown_as_written(platform, text):
    assert platform.shown(text) == [text]
    assert only(platform, text).unformatted().text == text


def test_prose_is_converted_and_code_is_preserved(platform):
    sample = "**Done** [log](https://example.com) a<b"
    bubble = only(platform, f"{sample} `{sample}`")
    text, targets = platform.read(bubble)
    assert (text.strip(), targets) == (f"Done log a<b {sample}", ["https://example.com"])
    assert bubble.plain == f"Done log (https://example.com) a<b {sample}"


@pytest.mark.parametrize("target", ["./a.md", "#top", "tg://user?id=1", "javascript:go", "http://localhost:80"])
def test_a_target_that_might_be_refused_is_spelled_out(platform, target):
    text, targets = platform.read(only(platform, f"[here]({target})"))
    assert (text.strip(), targets) == (f"here ({target})", [])


def test_a_label_cannot_pose_as_another_address(platform):
    assert platform.shown("[https://a.com](https://b.com)") == ["https://a.com (https://b.com)"]


@pytest.mark.parametrize("source", ["**注意：**这是", "これは**「重要」**です", "**주의(필수)**입니다", "**`x`**的"])
def test_emphasis_works_next_to_cjk_punctuation(platform, source):
    assert visible(platform.shown(source)[0]) == source.replace("*", "").replace("`", "")


def test_numbers_out_of_sequence_are_kept():
    assert only(TELEGRAM, "3. a\n2. b\n1. c").text == "3. a\n2. b\n1. c"
    assert only(SLACK, "1999. a\n2024. b").text == "1999. a\n\n2024\\. b"
    assert only(TELEGRAM, "1. a\n1. b").text == "1. a\n2. b"


def test_a_narrow_table_is_aligned_by_display_width():
    aligned = "名前    Qty  Note\n------  ---  ----\nりんご    3   ok\nPear     12  ripe"
    assert entities(TABLE) == [("pre", aligned)]
    assert only(DISCORD, TABLE).text == f"```\n{aligned}\n```"


def test_a_wide_table_becomes_a_list():
    assert only(DISCORD, WIDE_TABLE).text.split("\n") == [
        "- **Language: Python**",
        "  Good for: scripts, data and the web, among other things",
        "- **Language: C**",
        "  Good for: a",
        "  b",
    ]


def test_a_table_keeps_its_links_and_surplus_cells(platform):
    text, targets = platform.read(only(platform, "|a|b|\n|-|-|\n|[x](https://example.com)|y|surplus|"))
    assert targets == ["https://example.com"]
    assert "surplus" in text


def test_telegram_needs_no_extra_for_plain_text():
    assert only(TELEGRAM, "Try /help or a@b.com") == Bubble("Try /help or a@b.com")


def test_telegram_entities_count_utf16_units_and_avoid_code():
    assert entities("# 👩 T\n\n> **a *b* `c`** ~~d~~ ||e||\n> > f") == [
        ("bold", "👩 T"),
        ("blockquote", "a b c d e\nf"),
        ("bold", "a b "),
        ("italic", "b"),
        ("code", "c"),
        ("strikethrough", "d"),
        ("spoiler", "e"),
    ]


def test_telegram_draws_lists():
    assert only(TELEGRAM, "1. a\n   b\n   - c\n     - [x] d\n     - [ ] e\n2. f").text.split("\n") == [
        "1. a",
        "    b",
        "    ◦ c",
        "        ☑ d",
        "        ☐ e",
        "2. f",
    ]


@pytest.mark.parametrize("source", ["Hi @alice", "**@alice**", "@**ali**ce", "||@alice||", "Hi_@alice"])
def test_telegram_usernames_do_not_ping(source):
    assert "".join(text for kind, text in entities(source) if kind == "code") == "@alice"
    assert "@alice" not in only(TELEGRAM, source).plain
    assert "'code'" in str(only(RICH, source).extra)


def test_telegram_leaves_an_at_sign_in_a_link_or_command():
    assert entities("https://example.com/@alice medium.com/@bob /help@some_bot") == []


def test_telegram_splits_rather_than_exceed_the_entity_limit():
    bubbles = TELEGRAM.split("**a** b " * 150)
    assert len(bubbles) == 2
    assert sum(len(bubble.extra["entities"]) for bubble in bubbles) == 150


def test_telegram_payloads_match_the_sdk_types():
    source = f"## T\n\n> q\n\n3. [x] [a](https://example.com)\n\n---\n\n```py\nx\n```\n\n{TABLE}"
    for entity in only(TELEGRAM, source).extra["entities"]:
        assert not MessageEntity.model_validate(entity).model_extra
    message = only(RICH, source).extra["rich_message"]
    assert InputRichMessage.model_validate(message).model_dump(mode="json", exclude_none=True) == message
    assert [block["type"] for block in message["blocks"]] == [
        "heading",
        "blockquote",
        "list",
        "divider",
        "pre",
        "table",
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("__two words__ _it_ ~~no~~ ||hidden||", "**two words** *it* ~~no~~ ||hidden||"),
        ("### a\n#### b", "### a\n**b**"),
        ("* a\n    * [ ] b", "- a\n  - ☐ b"),
        ("> a\n>\n> > b", "> a\n> \n> b"),
        ("1. a\n   ~~~c#\n   x\n   ~~~", "1. a\n```csharp\nx\n```"),
        ("````\n```\n````", "```\n`\u200b`\u200b`\n```"),
        ("a_b and `for _ in c`", "a\\_b and `for _ in c`"),
    ],
)
def test_discord_gets_its_own_dialect(source, expected):
    assert only(DISCORD, source).text == expected


def test_discord_escapes_only_what_it_must():
    text = "snake_case, 2 * 3, C:\\Users, a[0], #1, ~5, a|b, -3 and https://example.com/a_b*c"
    assert discord.literal(text) == text
    assert discord.literal("# *a* `b`\n1. [c](d)") == "\\# \\*a\\* \\`b\\`\n1\\. [c]\\(d)"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# T\n\n* [x] a\n    1. b", "# T\n\n- [x] a\n  1. b"),
        ("a\nb", "a  \nb"),
        ("a<b & c &amp;lt; `<i>&`", "a&lt;b & c &amp;lt; `<i>&`"),
        ("# [a](https://example.com?a=1&b=2)", "**[a](https://example.com?a=1&b=2)**"),
        ("|a|b|\n|:-|-:|\n|`c\\|d`|", "| a | b |\n| :-- | --: |\n| `c\\|d` |  |"),
        ("````\n```\n````", "````\n```\n````"),
    ],
)
def test_slack_gets_standard_markdown(source, expected):
    assert only(SLACK, source).text == expected


@pytest.mark.parametrize("mention", ["<!channel>", "<!here|here>", "<!everyone>", "<!subteam^S1>", "<@U123>"])
@pytest.mark.parametrize("place", ["Hi {}", "`{}`", "```\n{}\n```", "[{}](https://example.com)", "# {}"])
def test_slack_mentions_are_shown_and_never_sent_raw(mention, place):
    bubble = only(SLACK, place.format(mention))
    assert mention not in bubble.text + slack.literal(bubble.plain)
    assert mention in visible(SLACK.read(bubble)[0])


def test_slack_gets_no_bare_mass_mention():
    assert "@here" not in only(SLACK, "Hi @here").text
