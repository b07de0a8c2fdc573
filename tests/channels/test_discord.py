"""Receiving from Discord, beyond the shared contract."""

import asyncio

import pytest

from channels.backoff import Backoff
from channels.errors import Misconfigured, Rejected
from chatbridge_testkit.host import listening, outgoing
from chatbridge_testkit.platform import Fault, File
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only

pytestmark = only("discord")


async def refusal_of(channel, host):
    with pytest.raises(Misconfigured) as caught:
        await channel.listen(host)
    await channel.close()
    return str(caught.value)


@pytest.mark.parametrize("token", ["", "my token is hunter2.b.c", "Bot hunter2.b.c", "hunter2", "hunter2.b.ц"])
async def test_a_token_of_the_wrong_shape_is_explained_but_neither_shown_nor_sent(platform, host, token):
    advice = await refusal_of(platform.channel(token=token), host)
    assert "three parts" in advice and "[discord]" in advice and "hunter2" not in advice
    assert platform.rest.calls == []


async def test_without_the_content_intent_mentions_and_dms_are_served(platform, host, caplog):
    platform.gateway.content_intent_granted, group = False, platform.group()
    async with listening(platform, host) as channel:
        aside = await platform.say(group, "among ourselves", person=2)
        await platform.say(group, "is it so?", mention=True, reply_to=aside)
        await platform.say(group, "unpinged", reply_to=await channel.send(group, outgoing("yes")))
        await platform.say(group, f"<@&{platform.bot_role}> by role", mention_roles=[platform.bot_role])
        await until(lambda: len(host.events) == 3)
        await host.event(id=await platform.say(platform.dm(), "private"))
    mention, reply, by_role, private = host.events
    assert (mention.text, mention.quote.missing, private.text) == ("is it so?", True, "private")
    assert reply.quote.from_me and by_role.mentioned
    assert [each.kind for each in reply.attachments + by_role.attachments] == ["other", "other"]
    assert "reads only DMs, slash commands and messages that mention it" in caplog.text


@pytest.mark.parametrize("code", [4003, 4007, 4009])
async def test_a_session_that_is_lost_is_not_resumed(platform, host, channel, code):
    await host.event(id=await platform.say(platform.dm(), "before"))
    await platform.gateway.drop(resumable=True, code=code)
    await platform.say(platform.dm(), "meanwhile")
    await host.event(text="meanwhile")
    assert platform.gateway.sessions == 2


async def test_connections_that_end_at_once_are_tried_ever_more_slowly(platform, host, channel, monkeypatch):
    waits = []

    async def note_wait(backoff, error=None):
        waits.append(backoff.delay())

    monkeypatch.setattr(Backoff, "wait", note_wait)
    for _ in range(4):
        await until(lambda: host.healthy)
        await platform.gateway.drop(resumable=True)
        await platform.listening.wait()
    assert waits[3] > 4 * waits[0]


@pytest.mark.parametrize(
    "name",
    ["MESSAGE_CREATE", "MESSAGE_UPDATE", "MESSAGE_DELETE", "INTERACTION_CREATE", "GUILD_CREATE", "THREAD_CREATE"],
)
async def test_a_malformed_event_is_skipped(platform, host, channel, name):
    await platform.gateway.dispatch(name, {"type": 2 if name == "INTERACTION_CREATE" else 0})
    await host.event(id=await platform.say(platform.dm(), "fine"))
    assert host.troubles == []


async def test_an_event_that_can_never_be_stored_does_not_stop_its_chat(platform, host, channel):
    store = host.accept

    async def storing_as_utf8(event):
        event.text.encode()
        await store(event)

    host.accept = storing_as_utf8
    await platform.say(platform.dm(), "\ud83d")
    await host.event(id=await platform.say(platform.dm(), "fine"))
    assert host.texts == ["fine"]


async def test_a_token_revoked_while_connected_ends_listening(platform, host):
    refusal = asyncio.create_task(refusal_of(platform.channel(), host))
    await platform.listening.wait()
    platform.revoked = True
    await platform.gateway.drop(resumable=True)
    assert "Reset Token" in await refusal


async def test_listening_works_again_once_the_admin_has_acted(platform, host):
    channel = platform.channel()
    platform.revoked = True
    with pytest.raises(Misconfigured):
        await channel.listen(host)
    platform.revoked = False
    async with listening(platform, host, channel):
        assert host.bot_id == platform.bot["id"]


async def test_a_low_identify_budget_delays_the_start(platform, host):
    platform.gateway.starts_left = 9
    channel = platform.channel()
    task = asyncio.create_task(channel.listen(host))
    await until(lambda: host.troubles)
    task.cancel()
    await channel.close()
    assert host.troubles == ["Discord allows only 9 more starts today, so this one waits 8640 s"]
    assert platform.gateway.sessions == 0


async def test_a_short_drop_is_resumed_without_spending_a_start(platform, host, channel):
    await platform.gateway.drop(resumable=True)
    await platform.say(platform.dm(), "meanwhile")
    await host.event(text="meanwhile")
    await until(lambda: host.healthy)
    assert host.troubles and platform.gateway.sessions == 1


async def test_only_a_mention_of_the_bot_or_its_role_counts(platform, host, channel):
    for target in (f"<@&{platform.bot_role}>", f"<@!{platform.bot['id']}>", f"<@&{platform.staff_role}>", "@everyone"):
        await platform.say(platform.group(), f"{target} hi", mention_everyone=target == "@everyone")
    await until(lambda: len(host.events) == 4)
    heard = [(event.text, event.mentioned) for event in host.events]
    assert heard == [("hi", True), ("hi", True), ("@Staff hi", False), ("@everyone hi", False)]


async def test_webhooks_are_bots_and_system_notices_are_dropped(platform, host, channel):
    await platform.say(platform.group(), "pinned a message", type=6)
    await platform.say(platform.group(), "deployed", webhook_id="5")
    assert (await host.event(text="deployed")).sender.is_bot
    assert host.texts == ["deployed"]


async def test_a_link_preview_is_no_edit(platform, host, channel):
    chat = platform.dm()
    message_id = await platform.say(chat, "see example.com")
    await platform.unfurl(chat, message_id)
    await platform.edit(chat, message_id, "see example.org")
    await platform.unfurl(chat, message_id)
    await platform.say(chat, "end")
    await host.event(text="end")
    assert [(event.kind, event.cursor is None) for event in host.events] == [
        ("message", False),
        ("edit", True),
        ("message", False),
    ]
    await channel.send(chat, outgoing("seen", reply_to=host.events[1].id))
    assert platform.posts[chat][0].reply_to == message_id


async def test_a_purge_deletes_each_message(platform, host, channel):
    ids = [await platform.say(platform.group(), text) for text in ("one", "two")]
    await platform.delete(platform.group(), *ids)
    await host.event(kind="delete", target=ids[1])
    assert [event.target for event in host.events if event.kind == "delete"] == ids


async def test_an_expired_attachment_is_refreshed_while_its_message_lasts(platform, host, channel):
    files = [File("a.txt", "text/plain", b"first"), File("b.txt", "text/plain", b"second")]
    message_id = await platform.say(platform.dm(), "", files=files)
    attachment = (await host.event(id=message_id)).attachments[1]
    platform.signature += 1
    assert await channel.download(attachment, 100) == b"second"
    await platform.delete(platform.dm(), message_id)
    with pytest.raises(Rejected):
        await channel.download(attachment, 100)


async def test_an_unknown_thread_keeps_its_order_and_delays_no_other_chat(platform, host):
    thread = await platform.thread(platform.group())
    platform.archived.add(thread)
    release, faults = asyncio.Event(), [Fault.OUTAGE]

    async def slow_then_failing(chat):
        if chat == thread and faults:
            await release.wait()
            return faults.pop()
        return None

    platform.rest.before_read = slow_then_failing
    async with listening(platform, host):
        for chat, text in ((thread, "one"), (thread, "two"), (platform.group(), "elsewhere")):
            await platform.say(chat, text)
        await host.event(text="elsewhere")
        release.set()
        await host.event(chat=thread, text="two")
    assert host.texts == ["elsewhere", "one", "two"]


async def test_an_event_is_offered_again_until_it_is_stored(platform, host, channel):
    store, failures = host.accept, [OSError("disk full")]

    async def failing_once(event):
        if failures:
            raise failures.pop()
        await store(event)

    host.accept = failing_once
    await platform.say(platform.dm(), "one")
    await platform.say(platform.dm(), "two")
    await host.event(text="two")
    assert host.texts == ["one", "two"]


async def test_an_unreadable_message_does_not_stop_its_chat(platform, host, channel):
    await platform.say(platform.dm(), "odd", sticker_items=[{}])
    await platform.say(platform.dm(), "fine")
    await host.event(text="fine")
    assert platform.gateway.sessions == 1
