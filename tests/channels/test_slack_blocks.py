"""What a Slack message's blocks, attachments and files become."""

import copy
from dataclasses import asdict

import pyromark
import pytest
from pydantic import TypeAdapter
from slack_sdk.models import blocks as models

from channels.errors import MALFORMED
from channels.messages import Attachment, Quote
from channels.slack.inbound import Inbound

KNOWN = {("user", "U2"): {"name": "Ada"}, ("channel", "C2"): {"name": "general"}}
FILE = {"name": "a.png", "mimetype": "image/png", "size": 3, "url_private": "https://files.slack.com/a"}
PICTURE = Attachment("image", "a.png", FILE["url_private"], "image/png", 3)


def parse(event):
    return Inbound("UBOT", "BBOT", "T1").event(event, lambda *key: KNOWN.get(key, {}))


def message(*blocks, **fields):
    return {"type": "message", "channel": "C1", "user": "U1", "ts": "1.000001", "blocks": list(blocks), **fields}


def read(*blocks, **fields):
    return parse(message(*blocks, **fields))


def run(text, *styles):
    return {"type": "text", "text": text, "style": dict.fromkeys(styles, True)}


def section(*runs, kind="section", **fields):
    return {"type": f"rich_text_{kind}", "elements": [run(r) if isinstance(r, str) else r for r in runs], **fields}


def items(style, *texts, **fields):
    return {"type": "rich_text_list", "style": style, "elements": list(map(section, texts)), **fields}


def rich(*elements):
    return {"type": "rich_text", "elements": list(elements)}


def plain(text):
    return {"type": "plain_text", "text": text}


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


TABLE = {
    "type": "table",
    "rows": [
        [rich(section(run("Item", "bold"))), {"type": "raw_text", "text": "a|b"}],
        [None, {"type": "raw_number", "value": 0}, {"type": "raw_number", "value": 1067, "text": "01067"}],
    ],
}
CELLS = "| Item | a\\|b |\n|  | 0 | 01067 |"


@pytest.mark.parametrize(
    ("element", "text"),
    [
        (run("2 *3* &lt; <@U2> :tada:"), "2 *3* &lt; <@U2> :tada:"),
        ({"type": "user", "user_id": "U2"}, "@Ada"),
        ({"type": "user", "user_id": "U3"}, "@U3"),
        ({"type": "channel", "channel_id": "C2"}, "#general"),
        ({"type": "usergroup", "usergroup_id": "S1"}, "@ops"),
        ({"type": "broadcast", "range": "here"}, "@here"),
        ({"type": "emoji", "name": "+1", "unicode": "1f44d-1f3fd", "skin_tone": 4}, "👍🏽"),
        ({"type": "emoji", "name": "wave", "skin_tone": 2}, "👋🏻"),
        ({"type": "emoji", "name": "our_logo"}, ":our_logo:"),
        ({"type": "date", "timestamp": 1800000000, "format": "{date}"}, "2027-01-15 08:00 UTC"),
        ({"type": "color", "value": "#F405B3"}, "#F405B3"),
        ({"type": "link", "url": "https://a.example"}, "https://a.example"),
        ({"type": "link", "url": "http://a.example", "text": "a.example"}, "a.example"),
        ({"type": "link", "url": "https://a.example", "text": "log"}, "log (https://a.example)"),
        ({"type": "canvas", "file_id": "F1", "text": "Plan", "url": "https://a.example"}, "Plan (https://a.example)"),
        ({"type": "team", "team_id": "T2"}, "[team]"),
    ],
)
def test_rich_text_is_the_truth_and_not_the_text_beside_it(element, text):
    assert read(rich(section(element)), text="for <!subteam^S1|@ops>").text == text


@pytest.mark.parametrize(
    ("runs", "text", "html"),
    [
        ([run("a ", "bold"), run("b", "bold", "italic"), " *c*"], "a b *c*", "<strong>a <em>b</em></strong> *c*"),
        (["un", run("do", "italic"), run("ne", "bold")], "undone", "un<em>do</em><strong>ne</strong>"),
        (["a", run("(b)", "bold"), "c"], "a(b)c", "a<strong>(b)</strong>c"),
        ([run("5", "strike"), " ", run("x*y", "code")], "~5~ `x*y`", "<del>5</del> <code>x*y</code>"),
        (
            ["wow!", {"type": "link", "url": "https://a.example", "text": "it", "style": {"bold": True}}],
            "wow!it (https://a.example)",
            'wow!<strong><a href="https://a.example">it</a></strong>',
        ),
    ],
)
def test_styles_survive_a_markdown_parser(runs, text, html):
    event = read(rich(section(*runs)))
    parsed = pyromark.html(event.markdown, options=pyromark.Options.ENABLE_STRIKETHROUGH)
    assert (event.text, parsed.replace("\u200b", "")) == (text, f"<p>{html}</p>\n")


def test_text_without_formatting_has_no_markdown():
    assert read(rich(section("2 * 3 for ", {"type": "user", "user_id": "U2"}, "!\n# no heading"))).markdown is None


def test_lists_quotes_and_code_keep_their_shape():
    event = read(
        rich(
            section("Steps:\n"),
            items("ordered", "one"),
            items("bullet", "inner\nmore", indent=2),
            items("ordered", "two", offset=1),
            section("said\nso", kind="quote"),
            items("bullet", "quoted", border=1),
            section("x = *1*", kind="preformatted", language="python"),
        )
    )
    parts = ["Steps:", "1. one\n   - inner\n     more\n2. two", "> said\n> so", "> - quoted", "```python\nx = *1*\n```"]
    assert (event.text, event.markdown) == ("\n".join(parts), "\n\n".join(parts))


def test_the_bots_mention_is_noted_and_left_out():
    event = read(rich(section({"type": "user", "user_id": "UBOT"}, " !new")))
    assert (event.text, event.mentioned) == ("!new", True)
    assert not read(rich(section("<@UBOT>")), text="&lt;@UBOT&gt;").mentioned
    assert read(text="<@UBOT>", attachments=[{"is_share": True, "text": "hi"}]).mentioned
    assert not read(attachments=[{"is_share": True, "text": "<@UBOT> hi"}, {"text": "<@UBOT>"}]).mentioned


@pytest.mark.parametrize("pasted", [False, True])
def test_a_table_gives_its_cells(pasted):
    question = rich(section("add these up"))
    attached = {"id": 1, "fallback": "[no preview available]", "blocks": [TABLE]}
    event = read(question, attachments=[attached]) if pasted else read(question, TABLE)
    assert (event.text, event.attachments) == (f"add these up\n{CELLS}", ())
    assert pyromark.html(event.markdown, options=pyromark.Options.ENABLE_TABLES).count("<td>") == 3
    assert read(TABLE, text="add these up").text == event.text


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (models.HeaderBlock(text="Done :tada:"), "Done 🎉"),
        (models.MarkdownBlock(text="**a** < b"), "**a** < b"),
        (
            models.SectionBlock(
                text="by <@U2>",
                fields=["a", "b"],
                accessory=models.LinkButtonElement(text="Go", url="https://a.example"),
            ),
            "by @Ada\na\nb\n[Go] (https://a.example)",
        ),
        (
            models.ContextBlock(elements=[{"type": "image", "image_url": "x", "alt_text": "ok"}, mrkdwn("v2")]),
            "[ok]\nv2",
        ),
        (models.InputBlock(label="Name", element=models.PlainTextInputElement(initial_value="Ada")), "Name\nAda"),
        (
            models.ActionsBlock(
                elements=[
                    models.RadioButtonsElement(
                        options=[models.Option(value=name, label=name) for name in "ab"],
                        initial_option=models.Option(value="b", label="b"),
                    )
                ]
            ),
            "☐ a\n☑ b",
        ),
        (models.VideoBlock(alt_text="a", video_url="v", thumbnail_url="t", title="Demo", title_url="u"), "Demo\nu"),
        (models.CarouselBlock(elements=[models.CardBlock(title=mrkdwn("Tea"), body=mrkdwn("3 €"))]), "Tea\n3 €"),
        (
            models.PlanBlock(title="Plan", tasks=[{"task_id": "1", "title": "Dig", "status": "complete"}]),
            "Plan\nDig\ncomplete",
        ),
        (models.AlertBlock(text=plain("Down")), "Down"),
        ({"type": "container", "title": plain("Box"), "child_blocks": [{"type": "divider"}, TABLE]}, f"Box\n{CELLS}"),
        (
            {"type": "data_visualization", "title": "Sales", "chart": {"segments": [{"label": "May", "value": 3}]}},
            "Sales\n(segments: (label: May, value: 3))",
        ),
    ],
)
def test_other_blocks_give_their_words(block, text):
    event = read(block if isinstance(block, dict) else block.to_dict())
    assert (event.text, event.attachments) == (text, ())


def test_a_block_that_cannot_be_read_is_named_and_the_rest_is_kept():
    event = read({"type": "call", "call_id": "R1"}, {"type": "divider"}, rich({"type": "new"}), text="join us")
    assert (event.text, event.attachments) == (
        "join us",
        (Attachment("other", "call"), Attachment("other", "rich_text")),
    )


def test_a_picture_at_an_address_that_its_author_chose_is_never_fetched():
    url = FILE["url_private"]
    event = read({"type": "image", "image_url": url, "alt_text": "a cat"}, attachments=[{"image_url": url}])
    assert event.attachments == (Attachment("other", "a cat", text=url), Attachment("other", "image", text=url))


CARD = {
    "fallback": "short",
    "pretext": "Build",
    "author_name": "CI",
    "title": "Failed :x:",
    "title_link": "https://ci.example/1",
    "text": "a &lt; b",
    "fields": [{"title": "Errors", "value": 0}],
    "actions": [{"text": "Retry"}],
    "footer": "today",
}
SHARE = {
    "is_share": True,
    "ts": "0.000001",
    "author_id": "U2",
    "text": "cut…",
    "message_blocks": [{"message": {"blocks": [rich(section(run("whole", "bold")))]}}],
    "files": [FILE],
}


def test_cards_and_previews():
    unfurl = {"from_url": "https://a.example", "title": "A page", "text": "About", "image_url": "https://a.example/i"}
    assert read(attachments=[CARD, unfurl, {"fallback": "only this"}]).attachments == (
        Attachment(
            "card", "Failed ❌", text="Build\nCI\nFailed ❌\nhttps://ci.example/1\na < b\nErrors: 0\n[Retry]\ntoday"
        ),
        Attachment("preview", "A page", text="A page\nhttps://a.example\nAbout"),
        Attachment("card", "attachment", text="only this"),
    )


def test_shared_messages_are_forwards_with_their_authors_and_files():
    linked = {"is_msg_unfurl": True, "author_id": "UBOT", "author_name": "chatbridge", "text": "1 &lt; 2"}
    event = read(text="true?", attachments=[SHARE, linked, {"is_share": True}])
    assert (event.text, event.quote, event.attachments) == ("true?", None, ())
    assert event.forwards == (
        Quote("0.000001", "Ada", "whole", markdown="**whole**", attachments=(PICTURE,), author_id="U2"),
        Quote("", "chatbridge", "1 < 2", from_me=True, author_id="UBOT"),
        Quote("", missing=True),
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "a.png"}, {}),
        ({"title": "Q1 &amp; Q2", "alt_txt": "A chart"}, {"text": "Q1 & Q2\nA chart"}),
        ({"mode": "snippet", "mimetype": "text/plain"}, {"kind": "file", "mime": "text/plain"}),
        ({"mimetype": "video/mp4", "subtype": "slack_audio"}, {"kind": "audio", "mime": "audio/mp4"}),
        (
            {"mimetype": "video/mp4", "transcription": {"preview": {"content": "Hello", "has_more": True}}},
            {"kind": "video", "mime": "video/mp4", "text": "Hello…"},
        ),
        (
            {"mimetype": "application/vnd.slack-docs", "title": "Plan"},
            {"kind": "file", "name": "Plan.html", "mime": "text/html", "size": None},
        ),
        ({"mode": "tombstone"}, {"kind": "other", "ref": "", "mime": "", "size": None}),
        ({"mode": "hidden_by_limit"}, {"kind": "other", "ref": "", "mime": "", "size": None}),
    ],
)
def test_files(fields, expected):
    assert read(files=[FILE | fields]).attachments == (Attachment(**asdict(PICTURE) | expected),)


def test_an_edit_of_a_table_alone_is_an_edit():
    before = message(TABLE, text="", edited={})
    change = message(subtype="message_changed", previous_message=before)
    after = before | {"blocks": [TABLE | {"rows": [[{"type": "raw_text", "text": "new"}]]}]}
    assert parse(change | {"message": after}).text == "| new |"
    assert parse(change | {"message": before | {"attachments": [CARD]}}) is None


def spoilt(value):
    """Copies of it, each with one part of the wrong type."""
    yield from (None, 7, "x", [7], {"x": 7})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in spoilt(value[key]):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


def test_a_field_of_the_wrong_type_gives_a_sound_event_or_none():
    """An event that the engine cannot store would come again for ever."""
    link = {"type": "link", "url": "https://a.example", "text": "a"}
    body = rich(section(link, {"type": "date", "fallback": "May"}), items("ordered", "a", indent=1))
    whole = message(body, TABLE, text="hi", thread_ts="0.000001", username="a", files=[FILE], attachments=[CARD, SHARE])
    schema, sound = TypeAdapter(type(parse(whole))), 0
    for event in spoilt(whole):
        try:
            parsed = parse(event)
        except MALFORMED:
            continue
        if parsed:
            assert schema.validate_json(schema.dump_json(parsed, warnings="error"), strict=True) == parsed
            sound += 1
    assert sound > 300
