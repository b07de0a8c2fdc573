"""How raw Telegram messages are read."""

import pytest

from channels.messages import Chat, Quote, Sender
from channels.telegram.inbound import read_update
from tests.fakes.telegram_api import BOT

ADA = {"id": 1, "is_bot": False, "first_name": "Ada", "last_name": "King", "language_code": "ru"}
GROUP = {"id": -100, "type": "supergroup", "title": "Club"}
PRIVATE = {"id": 1, "type": "private"}


def message(**fields):
    return {"message_id": 5, "date": 1, "chat": GROUP, "from": ADA} | fields


def read(update_id=1, **fields):
    return read_update({"update_id": update_id, "message": message(**fields)}, BOT)


def entity(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


@pytest.mark.parametrize(
    ("text", "entities", "expected", "mentioned"),
    [
        ("👋 @BRIDGE_bot hi", [entity("mention", 3, 11)], "👋 hi", True),
        ("@Bridge_bot", [entity("mention", 0, 11)], "", True),
        ("@Bridge_bot /stop", [entity("mention", 0, 11)], "/stop", True),
        ("hi Bridge", [entity("text_mention", 3, 6, user=BOT)], "hi", True),
        ("hi Ada", [entity("text_mention", 3, 3, user=ADA)], "hi Ada", False),
        ("@Bridge_bot2 hi", [entity("mention", 0, 12)], "@Bridge_bot2 hi", False),
        ("@Bridge_bot", [entity("code", 0, 11)], "`@Bridge_bot`", False),
        ("👋 see this!", [entity("text_link", 7, 4, url="https://a.b/")], "👋 see this (https://a.b/)!", False),
        ("fix\nx=1", [entity("pre", 4, 3, language="py")], "fix\n```py\nx=1\n```", False),
        ("$5 $3", [entity("strikethrough", 0, 2)], "~~$5~~ $3", False),
        ("ab", [entity("strikethrough", 0, 2), entity("code", 0, 1), entity("code", 1, 1)], "~~`a``b`~~", False),
        ("/new\n👋\nx\nok", [entity("blockquote", 0, 9)], "> /new\n> 👋\n> x\nok", False),
        ("at 9", [entity("date_time", 3, 1, unix_time=1800000000)], "at 9 (2027-01-15 08:00 UTC)", False),
        ("/mode@bridge_BOT code", [], "/mode code", True),
        ("/mode code", [], "/mode code", False),
        ("/start ref42", [], "/start ref42", False),
        ("/home/me@host is full", [], "/home/me@host is full", False),
    ],
)
def test_text_is_what_the_person_meant(text, entities, expected, mentioned):
    for event in (read(text=text, entities=entities), read(caption=text, caption_entities=entities)):
        assert (event.text, event.mentioned) == (expected, mentioned)


def test_another_bots_command_is_dropped_only_where_that_bot_can_hear_it():
    assert read(text="/new@other_bot") is None
    assert read(text="/new@other_bot", chat=PRIVATE).text == "/new@other_bot"


def test_only_a_topic_is_a_thread():
    assert read(text="a", message_thread_id=3, is_topic_message=True).chat == Chat("telegram", "-100", "3")
    assert read(text="a", message_thread_id=3).chat == Chat("telegram", "-100")


def test_a_quoted_message_may_have_no_author():
    replied = {key: value for key, value in message(message_id=2, text="old").items() if key != "from"}
    assert read(text="?", reply_to_message=replied).quote == Quote("2", "", "old")


def test_posting_as_a_chat_is_a_person_but_an_automatic_forward_is_not():
    placeholder = {"from": {"id": 1087968824, "is_bot": True, "first_name": "Group"}}
    assert read(text="a").sender == Sender("1", "Ada King", "ru")
    assert read(text="a", sender_chat=GROUP, **placeholder).sender == Sender("-100", "Club")
    assert read(text="a", sender_chat={"id": -200, "title": "News"}, is_automatic_forward=True).sender.is_bot


@pytest.mark.parametrize(
    "fields", [{"new_chat_members": [ADA]}, {"pinned_message": message(text="a")}, {"new_chat_photo": [{}]}]
)
def test_service_messages_are_dropped(fields):
    assert read(**fields) is None


@pytest.mark.parametrize(
    ("fields", "kind", "name"),
    [
        ({"document": {"file_id": "f", "file_name": "a.png", "mime_type": "image/png"}}, "image", "a.png"),
        ({"document": {"file_id": "f"}}, "file", "file"),
        ({"animation": {"file_id": "f"}, "document": {"file_id": "f"}}, "video", "animation.mp4"),
        ({"video_note": {"file_id": "f"}}, "video", "video.mp4"),
        ({"poll": {}}, "other", "message"),
        ({"smell_o_gram": {"scent": "rose"}}, "other", "smell o gram"),
        ({"rich_message": {"blocks": [{"type": "hologram"}]}}, "other", "rich message"),
        ({"rich_message": {"blocks": [{"blocks": [{"voice_note": {"file_id": "f"}}]}]}}, "audio", "voice.ogg"),
    ],
)
def test_everything_else_is_an_attachment(fields, kind, name):
    assert [(file.kind, file.name) for file in read(**fields).attachments] == [(kind, name)]


@pytest.mark.parametrize(("sides", "chosen"), [([90, 800, 1280, 2560], "1280"), ([4000, 2560], "2560")])
def test_a_photo_comes_in_a_sensible_size(sides, chosen):
    sizes = [{"file_id": str(side), "width": side // 2, "height": side} for side in sides]
    assert read(photo=sizes).attachments[0].ref == chosen


def test_albums_and_long_pastes_may_continue():
    assert read(video={"file_id": "f"}, media_group_id="9").may_continue
    assert read(text="a" * 2049).may_continue
    assert read(text="👋" * 1025).may_continue
    assert not read(text="я" * 1500).may_continue


def test_half_an_emoji_loses_no_message():
    assert read(text="cut \ud83d").text == "cut \ud83d"


def test_a_live_location_that_moves_is_no_edit():
    moved = message(location={"latitude": 1, "longitude": 2, "live_period": 60}, edit_date=2)
    assert read_update({"update_id": 1, "edited_message": moved}, BOT) is None


def test_ephemeral_messages_do_not_share_a_key():
    assert read(1, message_id=0, text="a").id != read(2, message_id=0, text="b").id


def test_a_rich_message_is_read_in_order():
    link = {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://a.b/"}
    blocks = [
        paragraph({"type": "mention", "text": "@Bridge_bot", "username": "Bridge_bot"}, " read ", link),
        {"type": "list", "items": [{"label": "1.", "blocks": [paragraph("one")]}]},
        {"type": "table", "cells": [[{"text": "a"}, {}, {"text": "c"}], [{"text": "d"}]], "caption": "Table"},
        {"type": "pre", "text": "x=1", "language": "py"},
        {"type": "from_the_future", "text": "still read"},
    ]
    event = read(rich_message={"blocks": blocks})
    assert event.text == "read this (https://a.b/)\n1. one\na |  | c\nd\nTable\n```py\nx=1\n```\nstill read"
    assert event.mentioned


def test_deeply_nested_rich_text_is_read():
    text = "core"
    for _ in range(50):
        text = {"type": "bold", "text": [text]}
    assert read(rich_message={"blocks": [paragraph(text)]}).text == "core"
