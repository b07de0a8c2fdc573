"""All that a Discord message shows reaches the host, in whichever way the message comes to be shown."""

import pytest

from channels.discord import origins
from channels.errors import Rejected
from channels.messages import Attachment, Quote
from chatbridge_testkit.host import listening, outgoing
from chatbridge_testkit.platform import Fault, File
from tests.fakes.fixtures import only

pytestmark = only("discord")
PICTURE = File("cat.png", "image/png", b"pixels", "image")


@pytest.fixture(params=["own", "replied to", "forwarded", "root", "forwarded and replied to"])
def shown(request, platform, host, channel):
    """Posts a message, and returns its content as the host gets it."""

    async def show(text, **fields):
        group = platform.group()
        message_id = await platform.say(group, text, person=2, **fields)
        if "forwarded" in request.param:
            original, message_id = message_id, await platform.forward(group, group, message_id)
            await platform.delete(group, original)
        if "replied" in request.param:
            content = (await host.event(id=await platform.say(group, "what?", reply_to=message_id))).quote
        elif request.param == "root":
            content = (await host.event(id=await platform.say(await platform.thread(group, message_id), "what?"))).root
        else:
            content = await host.event(id=message_id)
        return content.forwards[0] if "forwarded" in request.param else content

    return show


def summary(content):
    return [(each.kind, each.name, each.text, each.spoiler) for each in content.attachments]


async def test_codes_become_what_is_seen(platform, shown):
    seen = {
        "<@7>": "@A*d*a",
        "<@8>": "<@8>",
        f"<#{platform.group().id}>": "#room1",
        "<#5>": "#news",
        f"<@&{platform.server_id}>": "@everyone",
        "<a:wave:12>": ":wave:",
        "<t:1800000000:F>": "2027-01-15 08:00 UTC",
        "<t:1800000001:T>": "2027-01-15 08:00:01 UTC",
        "<t:9999999999999>": "<t:9999999999999>",
        "</role add:3>": "/role add",
        "<id:browse>": "Browse Channels",
        "`<@7>`": "`<@7>`",
        "\n    indented": "\n    indented",
    }
    people = [{"id": "7", "username": "ada", "member": {"nick": "A*d*a"}}]
    content = await shown(" ".join(seen), mentions=people, mention_channels=[{"id": "5", "name": "news"}])
    assert content.text == " ".join(seen.values())
    assert r"A\*d\*a" in content.markdown


async def test_files_and_stickers_can_be_downloaded_after_their_addresses_expire(platform, channel, shown):
    platform.files |= {"1": b"pixels", "2": b"OggS", "3": b"text", "4": b"sticker"}
    files = [
        {"id": "1", "filename": "SPOILER_end.png", "content_type": "image/png", "description": "The ending"},
        {"id": "2", "filename": "voice-message.ogg", "content_type": "audio/ogg", "duration_secs": 1.5},
        {"id": "3", "filename": "a1.txt", "title": "Отчёт", "flags": 8},
    ]
    stickers = [{"id": "4", "name": "Wave", "format_type": 1}, {"id": "5", "name": "Dance", "format_type": 3}]
    content = await shown("", attachments=[file | {"size": 4} for file in files], sticker_items=stickers)
    assert summary(content) == [
        ("image", "end.png", "The ending", True),
        ("audio", "voice-message.ogg", "", False),
        ("file", "a1.txt", "Отчёт", True),
        ("sticker", "Wave", "Wave", False),
        ("sticker", "Dance", "Dance", False),
    ]
    platform.signature += 1
    assert [await channel.download(each, 99) for each in content.attachments[:4]] == list(platform.files.values())
    with pytest.raises(Rejected):
        await channel.download(content.attachments[4], 99)


async def test_an_embed_is_a_card_whose_pictures_come_only_from_discord(platform, channel, shown):
    embed = {
        "type": "rich",
        "author": {"name": "CI"},
        "title": "Build failed",
        "url": "https://example.com/1",
        "description": "at <t:1800000000>",
        "fields": [{"name": "Branch", "value": "main", "inline": True}],
        "footer": {"text": "Run 7"},
        "image": platform.media("graph.png", b"graph"),
        "thumbnail": {"url": f"{platform.url}/chosen-by-author/logo.png"},
    }
    content = await shown("", embeds=[embed])
    text = "CI\nBuild failed\nhttps://example.com/1\nat 2027-01-15 08:00 UTC\nBranch: main\nRun 7"
    assert summary(content)[:2] == [("card", "embed", text, False), ("image", "graph.png", "", False)]
    assert content.attachments[2] == Attachment("other", "image")
    platform.signature += 1
    assert await channel.download(content.attachments[1], 99) == b"graph"


async def test_links_have_previews(platform, shown):
    article, picture = "https://example.com/a", "https://example.com/b.png"
    embeds = [
        {"type": "article", "url": article, "title": "News", "thumbnail": platform.media("logo.png", b"")},
        {"type": "image", "url": picture, "thumbnail": platform.media("b.png", b"")},
    ]
    assert summary(await shown(f"||{article} {picture}||", embeds=embeds)) == [
        ("preview", "embed", f"News\n{article}", True),
        ("image", "b.png", "", True),
    ]


async def test_components_are_read_from_top_to_bottom(platform, channel, shown):
    def text(content):
        return {"type": 10, "content": content}

    link = {"type": 2, "style": 5, "label": "Docs", "emoji": {"name": "📖"}, "url": "https://example.com"}
    menu = {"type": 3, "placeholder": "Size", "options": [{"label": "S", "description": "small"}]}
    log = {"type": 13, "file": platform.media("log", b"lines") | {"attachment_id": "1"}, "name": "log.txt", "size": 5}
    gallery = {"type": 12, "items": [{"media": platform.media("b.png", b""), "description": "Chart", "spoiler": False}]}
    components = [
        {
            "type": 9,
            "components": [text("# Release")],
            "accessory": {"type": 11, "media": platform.media("a.png", b"")},
        },
        {"type": 14},
        {"type": 17, "spoiler": True, "components": [text("secret"), gallery]},
        log,
        {"type": 1, "components": [link, menu]},
        {"type": 99},
    ]
    content = await shown("", components=components, attachments=[{"id": "1", "filename": "log.txt", "size": 5}])
    assert content.text == "# Release\n||secret||"
    assert summary(content) == [
        ("image", "a.png", "", False),
        ("image", "b.png", "Chart", True),
        ("file", "log.txt", "", False),
        ("card", "button", "📖 Docs\nhttps://example.com", False),
        ("card", "menu", "Size\n- S: small", False),
        ("other", "component", "", False),
    ]
    assert await channel.download(content.attachments[2], 99) == b"lines"


async def test_a_poll_is_a_card_and_an_invitation_is_named(shown):
    answers = [{"text": "Pizza", "emoji": {"id": None, "name": "🍕"}}, {"text": "Soup"}]
    poll = {
        "question": {"text": "Lunch?"},
        "answers": [{"answer_id": number, "poll_media": media} for number, media in enumerate(answers, 1)],
        "results": {"is_finalized": True, "answer_counts": [{"id": 1, "count": 3}]},
    }
    assert summary(await shown("", poll=poll, activity={"type": 3})) == [
        ("card", "poll", "Lunch?\n- 🍕 Pizza (votes: 3)\n- Soup (votes: 0)\nThe poll is closed.", False),
        ("other", "invitation", "", False),
    ]


async def test_a_forward_is_neither_text_nor_a_quote_nor_a_mention(platform, host, channel):
    original = await platform.say(platform.group(), "/new", mention=True)
    event = await host.event(id=await platform.forward(platform.group(2), platform.group(), original))
    assert (event.text, event.quote, event.mentioned, event.may_continue) == ("", None, False, True)
    assert event.forwards == (Quote(original, text="/new", markdown="/new"),)


async def test_a_replied_to_message_is_fetched_if_discord_left_it_out_and_missing_if_deleted(platform, host, channel):
    chat = platform.dm()
    reply = {"type": 19, "message_reference": {"message_id": await platform.say(chat, "a claim")}}
    assert (await host.event(id=await platform.say(chat, "so?", **reply))).quote.text == "a claim"
    assert (await host.event(id=await platform.say(chat, "so?", reply_to="44"))).quote == Quote("44", missing=True)


async def test_a_reply_to_a_system_notice_says_which(platform, host, channel):
    notice = await platform.say(platform.group(), "", type=7, person=2)
    quote = (await host.event(id=await platform.say(platform.group(), "who?", reply_to=notice))).quote
    assert (quote.author, quote.missing, quote.attachments[0].text) == ("Person2", False, "new member")


async def test_a_root_from_before_the_bot_is_fetched_once_and_follows_changes(platform, host):
    group = platform.group()
    root_id = await platform.say(group, "opening", person=2, files=[PICTURE])
    thread = await platform.thread(group, root_id, "Cats")

    async def root():
        return (await host.event(id=await platform.say(thread, "inside"))).root

    async with listening(platform, host):
        first = await root()
        assert (first.id, first.author, first.text, first.title) == (root_id, "Person2", "opening", "Cats")
        assert first.author_id == platform.user_id(2)
        assert await root() == first
        assert platform.rest.calls.count(("GET", f"/channels/{group.id}/messages/{root_id}")) == 1
        await platform.edit(group, root_id, "reworded")
        await platform.gateway.dispatch("THREAD_UPDATE", platform.describe(thread) | {"name": "Dogs"})
        changed = await root()
        assert (changed.text, changed.title) == ("reworded", "Dogs")
        await platform.delete(group, root_id)
        assert await root() == Quote(root_id, title="Dogs")


async def test_a_root_may_be_the_bots_own_and_only_so_many_are_kept(platform, host, channel, monkeypatch):
    monkeypatch.setattr(origins, "STARTERS_KEPT", 1)
    group = platform.group()
    threads = [await platform.thread(group, await channel.send(group, outgoing(text))) for text in "ab"]
    for thread in threads * 2:
        assert (await host.event(id=await platform.say(thread, "inside"))).root.from_me
    assert sum(method == "GET" and "/messages/" in path for method, path in platform.rest.calls) == 4


async def test_a_forum_post_opens_with_its_title_and_first_message(platform, host):
    platform.forums.add(forum := platform.group(2))
    async with listening(platform, host):
        post = await platform.forum_post(forum, "Help", "it broke", person=2, files=[PICTURE])
        assert (await host.event(text="it broke")).root == Quote(post.thread, title="Help")
        root = (await host.event(id=await platform.say(post, "why?"))).root
        reply = await host.event(id=await platform.say(post, "this", reply_to=post.thread))
    assert (root.title, root.author, root.text, root.attachments[0].name) == ("Help", "Person2", "it broke", "cat.png")
    assert (reply.quote, reply.root) == (root, None)


@pytest.mark.parametrize("announced", [False, True])
async def test_a_thread_without_a_starter_has_only_its_title(platform, host, channel, announced):
    notice = await platform.say(platform.group(), "Plans", type=18) if announced else None
    thread = await platform.thread(platform.group(), notice, "Plans")
    assert (await host.event(id=await platform.say(thread, "inside"))).root == Quote(thread.thread, title="Plans")


@pytest.mark.parametrize("fault", [Fault.BLOCKED, Fault.OUTAGE])
async def test_a_root_that_cannot_be_fetched_is_missing_for_now(platform, host, channel, monkeypatch, fault):
    async def fail(chat):
        return fault

    monkeypatch.setattr(origins, "FAILURE_KEPT", 0)
    thread = await platform.thread(platform.group(), await platform.say(platform.group(), "opening"), "Plans")
    with monkeypatch.context() as patch:
        patch.setattr(origins, "PATIENCE", 0.1)
        patch.setattr(platform.rest, "before_read", fail)
        root = (await host.event(id=await platform.say(thread, "one"))).root
    assert root == Quote(thread.thread, title="Plans", missing=True)
    assert (await host.event(id=await platform.say(thread, "two"))).root.text == "opening"
