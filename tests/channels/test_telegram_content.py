"""Whatever a person sees in a Telegram message is read, be the message their own, replied to or forwarded."""

from dataclasses import replace

import pytest
from aiogram.types import ExternalReplyInfo, Message

from channels.messages import Attachment, Quote
from chatbridge_testkit.platform import File
from tests.channels.test_telegram_inbound import ADA, GROUP, PRIVATE, entity, message, paragraph, read
from tests.fakes.fixtures import only
from tests.fakes.telegram_api import BOT, CHANNEL

BOB = {"id": 2, "is_bot": False, "first_name": "Bob"}
FROM_BOB = {"type": "user", "date": 1, "sender_user": BOB}
FILE = {"file_id": "f", "file_unique_id": "u", "width": 9, "height": 9, "duration": 1, "length": 9}
STICKER = FILE | {"type": "regular", "emoji": "👍", "is_animated": False, "is_video": False}
PLACE = {"latitude": 52.52, "longitude": -0.00005}
LINK = [entity("text_link", 0, 3, url="https://a.b/")]
POLL = {
    "id": "1",
    "type": "quiz",
    "question": "Who?",
    "question_entities": LINK,
    "description": "Be honest",
    "total_voter_count": 3,
    "is_closed": True,
    "correct_option_ids": [1],
    "explanation": "It was Bob",
    **dict.fromkeys(["is_anonymous", "allows_multiple_answers", "allows_revoting", "members_only"], False),
    "options": [
        {"persistent_id": "a", "text": "Ada", "voter_count": 2, "media": {"photo": [FILE]}},
        {"persistent_id": "b", "text": "Bob", "voter_count": 1},
    ],
}
CHECKLIST = {"title": "Trip", "tasks": [{"id": 1, "text": "Tent", "completed_by_user": BOB}, {"id": 2, "text": "Map"}]}
DRAW = {"winners_selection_date": 1800000000, "winner_count": 1}
PHOTO = Attachment("image", "photo.jpg", "f", "image/jpeg")
VIDEO = Attachment("video", "video.mp4", "f", "video/mp4")


def card(name, *lines):
    return Attachment("card", name, text="\n".join(lines))


# Fields of a message, then the text and the attachments that they come to.
CONTENTS = [
    ({"text": "see it", "entities": LINK}, "see (https://a.b/) it", []),
    ({"photo": [FILE], "caption": "see", "caption_entities": LINK}, "see (https://a.b/)", [PHOTO]),
    ({"photo": [FILE], "has_media_spoiler": True}, "", [replace(PHOTO, spoiler=True)]),
    ({"live_photo": FILE | {"file_id": "clip", "photo": [FILE]}}, "", [PHOTO]),
    ({"video": FILE}, "", [VIDEO]),
    ({"video_note": FILE}, "", [VIDEO]),
    ({"animation": FILE}, "", [replace(VIDEO, name="animation.mp4")]),
    ({"voice": FILE}, "", [Attachment("audio", "voice.ogg", "f", "audio/ogg")]),
    (
        {"audio": FILE | {"performer": "Bob", "title": "Song"}},
        "",
        [Attachment("audio", "audio.mp3", "f", "audio/mpeg", text="Bob — Song")],
    ),
    ({"document": FILE | {"file_name": "a.csv", "file_size": 7}}, "", [Attachment("file", "a.csv", "f", size=7)]),
    ({"sticker": STICKER}, "", [Attachment("sticker", "sticker.webp", "f", "image/webp", text="👍")]),
    ({"story": {"chat": CHANNEL, "id": 1}}, "", [Attachment("other", "story")]),
    ({"location": PLACE | {"horizontal_accuracy": 20}}, "", [card("location", "52.520000, -0.000050 ± 20 m")]),
    (
        {"venue": {"title": "Café", "address": "1 High St", "location": PLACE}},
        "",
        [card("venue", "Café", "1 High St", "52.520000, -0.000050")],
    ),
    (
        {"contact": {"first_name": "Bob", "last_name": "Ray", "phone_number": "+1555", "vcard": "EMAIL:b@a.b"}},
        "",
        [card("contact", "Bob Ray", "+1555", "EMAIL:b@a.b")],
    ),
    ({"dice": {"emoji": "🎲", "value": 4}}, "", [card("dice", "🎲 4")]),
    (
        {"poll": POLL},
        "",
        [
            card("poll", "Who (https://a.b/)? (closed)\nBe honest\n• Ada (votes: 2)\n✓ Bob (votes: 1)\nIt was Bob"),
            PHOTO,
        ],
    ),
    ({"checklist": CHECKLIST}, "", [card("checklist", "Trip", "☑ Tent (Bob)", "☐ Map")]),
    (
        {"game": {"title": "Chess", "description": "Mate", "text": "Top: Bob", "photo": [FILE]}},
        "",
        [card("game", "Chess", "Mate", "Top: Bob"), PHOTO],
    ),
    (
        {
            "invoice": {
                "title": "Tea",
                "description": "Hot",
                "start_parameter": "",
                "currency": "XTR",
                "total_amount": 5,
            }
        },
        "",
        [card("invoice", "Tea", "Hot", "5 Stars")],
    ),
    (
        {"paid_media": {"star_count": 5, "paid_media": [{"type": "preview"}, {"type": "photo", "photo": [FILE]}]}},
        "",
        [card("paid media", "5 Stars"), Attachment("other", "paid media"), PHOTO],
    ),
    (
        {"giveaway": DRAW | {"chats": [CHANNEL], "prize_description": "A mug"}},
        "",
        [card("giveaway", "News", "A mug", "Winners: 1, drawn 2027-01-15 08:00 UTC")],
    ),
    (
        {"giveaway_winners": DRAW | {"chat": CHANNEL, "giveaway_message_id": 1, "winners": [BOB]}},
        "",
        [card("giveaway winners", "News", "Winners: 1, drawn 2027-01-15 08:00 UTC", "Bob")],
    ),
    (
        {"text": "hi", "link_preview_options": {"url": "https://a.b/"}},
        "hi",
        [Attachment("preview", "link", text="https://a.b/")],
    ),
    (
        {"text": "hi", "reply_markup": {"inline_keyboard": [[{"text": "Win", "url": "https://a.b/"}, {"text": "No"}]]}},
        "hi",
        [card("buttons", "Win (https://a.b/)", "No")],
    ),
    ({"text": "hi", "via_bot": BOB | {"username": "gif"}}, "hi", [card("sent via", "@gif")]),
    ({"rich_message": {"blocks": [paragraph("hi"), {"type": "photo", "photo": [FILE]}]}}, "hi", [PHOTO]),
]
every_content = pytest.mark.parametrize(("fields", "text", "files"), CONTENTS, ids=["+".join(c[0]) for c in CONTENTS])

# Each of these has a test of its own, here or in the other Telegram files.
ENVELOPE = """message_id date edit_date chat from sender_chat author_signature message_thread_id is_topic_message
    forward_origin is_automatic_forward reply_to_message external_reply quote reply_to_story media_group_id
    reply_to_checklist_task_id reply_to_poll_option_id forum_topic_created migrate_to_chat_id migrate_from_chat_id"""
SERVICE_READ_WHEN_REPLIED_TO = "pinned_message new_chat_photo new_chat_title new_chat_members left_chat_member"
# Telegram's own notices, which ask nothing. Whoever replies to one is told that it could not be read.
SERVICE = """chat_owner_left chat_owner_changed delete_chat_photo group_chat_created supergroup_chat_created
    channel_chat_created message_auto_delete_timer_changed successful_payment refunded_payment users_shared chat_shared
    user_shared gift unique_gift gift_upgrade_sent connected_website write_access_allowed passport_data web_app_data
    proximity_alert_triggered boost_added chat_background_set checklist_tasks_done checklist_tasks_added
    direct_message_price_changed forum_topic_edited forum_topic_closed forum_topic_reopened general_forum_topic_hidden
    general_forum_topic_unhidden giveaway_created giveaway_completed managed_bot_created paid_message_price_changed
    poll_option_added poll_option_deleted suggested_post_approved suggested_post_approval_failed suggested_post_declined
    suggested_post_paid suggested_post_refunded video_chat_scheduled video_chat_started video_chat_ended
    video_chat_participants_invited community_chat_added community_chat_removed community_chat_joined"""
NO_CONTENT = {
    "badges and layout": "sender_boost_count sender_tag effect_id show_caption_above_media",
    "how it was sent": """has_protected_content is_from_offline is_paid_post paid_star_count receiver_user
        ephemeral_message_id guest_bot_caller_user guest_bot_caller_chat""",
    "chats that the bot does not serve": """direct_messages_topic suggested_post_info business_connection_id
        sender_business_bot guest_query_id""",
    "replaced by forward_origin": """forward_date forward_from forward_from_chat forward_from_message_id
        forward_sender_name forward_signature""",
}


def fields_of(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def test_every_field_of_a_message_is_read_or_known_to_show_nothing():
    contents = {field for fields, _, _ in CONTENTS for field in fields}
    others = " ".join([ENVELOPE, SERVICE_READ_WHEN_REPLIED_TO, SERVICE, *NO_CONTENT.values()]).split()
    assert fields_of(Message) == contents | set(others)
    assert fields_of(ExternalReplyInfo) - contents == {"origin", "chat", "message_id"}


@every_content
def test_own_replied_to_and_forwarded_content_read_alike(fields, text, files):
    Message.model_validate(message(**fields))
    forwarded = message(**fields, forward_origin=FROM_BOB)
    (forward,) = read(**forwarded).forwards
    (quoted_forward,) = read(text="?", reply_to_message=forwarded).quote.forwards
    quote = read(text="?", reply_to_message=message(**fields)).quote
    for content in (read(**fields), quote, forward, quoted_forward):
        assert (content.text, list(content.attachments)) == (text, files)
    assert (quote.author, forward.author, quoted_forward.author) == ("Ada King", "Bob", "Bob")


@pytest.mark.parametrize(
    ("origin", "author"),
    [
        (FROM_BOB, "Bob"),
        ({"type": "hidden_user", "sender_user_name": "Shy"}, "Shy"),
        ({"type": "chat", "sender_chat": GROUP, "author_signature": "Boss"}, "Club (Boss)"),
        ({"type": "channel", "chat": CHANNEL, "message_id": 7}, "News"),
        ({"type": "from_the_future"}, ""),
    ],
)
@pytest.mark.parametrize("chat", [GROUP, PRIVATE])
@pytest.mark.parametrize("text", ["/new", "/new@Bridge_bot", "/new@other_bot", "@Bridge_bot /new"])
def test_a_forward_is_never_a_command_or_a_mention(origin, author, chat, text):
    entities = [entity("mention", 0, 11)] if text[0] == "@" else []
    event = read(text=text, entities=entities, forward_origin=origin, chat=chat)
    assert (event.text, event.markdown, event.mentioned, event.may_continue) == ("", None, False, True)
    assert [(each.author, each.text) for each in event.forwards] == [(author, text.removeprefix("@Bridge_bot "))]


def test_the_bots_own_words_are_known_when_forwarded():
    event = read(text="mine", forward_origin=FROM_BOB | {"sender_user": BOT})
    assert (event.forwards[0].from_me, event.quote) == (True, None)


@pytest.mark.parametrize("moving", ["is_animated", "is_video"])
def test_a_moving_sticker_is_seen_by_its_thumbnail(moving):
    sticker = STICKER | {moving: True}
    assert read(sticker=sticker | {"thumbnail": FILE | {"file_id": "still"}}).attachments[0].ref == "still"
    assert [(each.ref, each.text) for each in read(sticker=sticker).attachments] == [("", "👍")]


@pytest.mark.parametrize("options", [{"url": "https://a.b/"}, {"url": "https://c.d/", "is_disabled": True}, {}])
def test_a_preview_that_adds_nothing_is_left_out(options):
    assert read(text="see https://a.b/", link_preview_options=options).attachments == ()


def test_a_long_quote_is_whole():
    assert read(text="translate this", reply_to_message=message(text="ab" * 900)).quote.text == "ab" * 900


def test_an_excerpt_comes_with_the_rest_of_its_message():
    replied, excerpt = message(caption="a long story", photo=[FILE]), {"text": "long"}
    expected = Quote("5", "Ada King", "long", attachments=(card("whole message", "a long story"), PHOTO), author_id="1")
    assert read(text="?", reply_to_message=replied, quote=excerpt).quote == expected
    quote = read(text="?", reply_to_message=replied | {"forward_origin": FROM_BOB}, quote=excerpt).quote
    assert (quote.text, quote.forwards) == ("", (replace(expected, id="", author="Bob", author_id="2"),))


def test_a_reply_may_point_at_one_task_or_option():
    task = read(text="?", reply_to_message=message(checklist=CHECKLIST), reply_to_checklist_task_id=2).quote
    option = read(text="?", reply_to_message=message(poll=POLL), reply_to_poll_option_id="b").quote
    assert [(each.text, each.attachments[0].name) for each in (task, option)] == [("Map", "checklist"), ("Bob", "poll")]


def test_a_reply_to_another_chat_has_its_author_excerpt_and_media():
    elsewhere = {"origin": FROM_BOB, "chat": CHANNEL, "message_id": 5, "photo": [FILE]}
    quote = read(text="?", external_reply=elsewhere, quote={"text": "see", "entities": LINK}).quote
    assert quote == Quote("", "Bob", "see (https://a.b/)", attachments=(PHOTO,), author_id="2")


@pytest.mark.parametrize(
    ("fields", "author"),
    [
        ({"reply_to_story": {"chat": CHANNEL, "id": 1}}, "News"),
        ({"external_reply": {"origin": FROM_BOB}}, "Bob"),
        ({"reply_to_message": message(video_chat_started={})}, "Ada King"),
        ({"reply_to_message": "misshapen"}, ""),
    ],
)
def test_what_a_bot_cannot_see_is_marked_as_missing(fields, author):
    event = read(text="?", **fields)
    assert (event.text, event.quote.missing, event.quote.author) == ("?", True, author)


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        ({"pinned_message": message(text="Rules")}, "Rules"),
        ({"new_chat_photo": [FILE]}, "photo.jpg"),
        ({"new_chat_title": "Chess"}, "Chess"),
        ({"new_chat_members": [ADA, BOB]}, "Ada King\nBob"),
        ({"left_chat_member": BOB}, "Bob"),
    ],
)
def test_a_service_message_is_read_when_replied_to(fields, seen):
    quote = read(text="?", reply_to_message=message(**fields)).quote
    assert [each.text or each.name for each in quote.forwards + quote.attachments] == [seen]


def test_a_topics_title_is_its_root():
    event = read(text="?", reply_to_message=message(forum_topic_created={"name": "Bugs"}))
    assert (event.root, event.quote) == (Quote("5", "Ada King", title="Bugs", author_id="1"), None)
    unnamed = message(forum_topic_created={"name": "hi", "is_name_implicit": True})
    assert read(text="?", reply_to_message=unnamed).root is None


def test_a_misshapen_part_does_not_lose_the_words():
    event = read(caption="look", photo=[])
    assert (event.text, event.attachments) == ("look", (Attachment("other", "message"),))


def styled(kind, text, **more):
    return {"type": kind, "text": text, **more}


def cells(*rows):
    return {"type": "table", "cells": [[{"text": c} if isinstance(c, str) else c for c in row] for row in rows]}


FORMULA = {"type": "mathematical_expression", "expression": "x_i"}
TASK = {"label": "•", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("a"), paragraph("b")]}


@pytest.mark.parametrize(
    ("block", "text", "markdown"),
    [
        (paragraph("so ", FORMULA), "so $x_i$", "so `x_i`"),
        (FORMULA, "$$x_i$$", "`x_i`"),
        (paragraph("10", styled("superscript", "2"), " H", styled("subscript", "2")), "10^(2) H_(2)", None),
        (paragraph(styled("strikethrough", "no"), " ", styled("spoiler", "yes")), "~~no~~ yes", "~~no~~ ||yes||"),
        (paragraph(styled("code", "a*b"), " c*d"), "`a*b` c*d", "`a*b` c\\*d"),
        (paragraph(styled("email_address", "me", email_address="a@b.c")), "me (a@b.c)", None),
        (paragraph(styled("date_time", "then", unix_time=0)), "then (1970-01-01 00:00 UTC)", None),
        (paragraph({"type": "custom_emoji", "alternative_text": "🎉"}), "🎉", "🎉"),
        (styled("heading", "Title"), "Title", "**Title**"),
        (styled("pullquote", "/new", credit="Bob"), "> /new\n— Bob", "> /new\n\n— Bob"),
        ({"type": "details", "summary": "More", "blocks": [paragraph("a")]}, "More\na", "More\n\na"),
        ({"type": "list", "items": [TASK]}, "- ☑ a\n  b", None),
        ({"type": "buttons", "buttons": [{"text": "Go", "url": "https://a.b/"}]}, "[Go] (https://a.b/)", None),
        ({"type": "photo", "photo": [FILE], "caption": {"text": "Sea", "credit": "Bob"}}, "Sea — Bob", "Sea — Bob"),
        (cells(["a", "b|"], ["1"]), "a | b|\n1", "| a | b\\| |\n| --- | --- |\n| 1 |  |"),
        (cells([{"text": "a", "rowspan": 2, "colspan": 2}, "b"], ["c"]), "a |  | b\n |  | c", None),
    ],
)
def test_rich_blocks_keep_their_meaning(block, text, markdown):
    event = read(rich_message={"blocks": [block]})
    assert event.text == text
    assert markdown in (None, event.markdown)


def test_rich_blocks_have_places_and_covered_pictures():
    blocks = [{"type": "map", "location": PLACE}, {"type": "photo", "photo": [FILE], "has_spoiler": True}]
    files = read(rich_message={"blocks": [{"type": "collage", "blocks": blocks}]}).attachments
    assert files == (card("location", "52.520000, -0.000050"), replace(PHOTO, spoiler=True))


@only("telegram")
async def test_a_quoted_picture_can_be_downloaded(platform, host, channel):
    picture = await platform.say(platform.group(), "", person=2, files=[File("a.jpg", "image/jpeg", b"sea", "image")])
    await platform.say(platform.group(), "what is this?", mention=True, reply_to=picture)
    (attachment,) = (await host.event(text="what is this?")).quote.attachments
    assert await channel.download(attachment, 100) == b"sea"
