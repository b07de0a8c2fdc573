"""Receiving from Discord, beyond the shared contract."""

import asyncio
import logging

import pytest

from channels.contract import CommandInfo
from channels.errors import Misconfigured, Rejected
from channels.messages import Attachment, Button, Quote
from tests.channels.host import assert_no_secret, listening, outgoing
from tests.fakes.fixtures import only
from tests.fakes.platform import Fault, File
from tests.waiting import until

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


async def test_a_missing_intent_is_explained(platform, host):
    platform.gateway.content_intent_granted = False
    assert "switch on Message Content Intent" in await refusal_of(platform.channel(), host)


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


async def test_markup_becomes_readable(platform, host, channel):
    group = platform.group()
    text = f"ask <@7> in <#{group.id}> <a:wave:12> or <@8>\n    indented"
    message_id = await platform.say(group, text, mentions=[{"id": "7", "username": "ada"}])
    assert (await host.event(id=message_id)).text == "ask @ada in #room1 :wave: or <@8>\n    indented"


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


async def test_forwarded_text_is_a_quote(platform, host, channel):
    forward = {
        "message_reference": {"type": 1, "message_id": "44"},
        "message_snapshots": [{"message": {"content": "/new"}}],
    }
    event = await host.event(id=await platform.say(platform.dm(), "", **forward))
    assert (event.text, event.quote) == ("", Quote("44", text="/new"))


async def test_stickers_and_polls_are_named_but_have_no_file(platform, host, channel):
    message_id = await platform.say(platform.dm(), "", files=[File("Wave", "", kind="sticker")], poll={})
    attachments = (await host.event(id=message_id)).attachments
    assert attachments == (Attachment("sticker", "Wave"), Attachment("other", "poll"))
    with pytest.raises(Rejected):
        await channel.download(attachments[0], 100)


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


async def test_a_command_is_acknowledged_for_good_once_it_is_stored(platform, host, channel, caplog):
    caplog.set_level(logging.DEBUG)
    platform.roles[platform.user_id(1)] = [platform.staff_role]
    host.gate.clear()
    interaction = await platform.command(await platform.thread(platform.group()), "mode", "code")
    await until(lambda: host.offered)
    await channel.typing(platform.dm(), None)  # a round trip, in which an early acknowledgement would arrive
    assert platform.responses == {}
    host.gate.set()
    response = await until(lambda: platform.responses.get(interaction))
    assert (response["type"], response["data"]["flags"]) == (4, 64)
    (event,) = host.events
    assert (event.sender.locale, event.sender.roles, event.cursor) == ("es-ES", (platform.staff_role,), None)
    assert event.chat.thread and event.server == platform.server_id
    assert platform.interactions[interaction]["token"] not in caplog.text
    assert_no_secret(platform, caplog.text)


async def test_a_button_outlives_a_restart(platform, host):
    async with listening(platform, host) as channel:
        await channel.send(platform.dm(), outgoing("Again?", buttons=(Button("Retry", "/retry"),)))
    async with listening(platform, host):
        interaction = await platform.press(platform.dm(), platform.posts[platform.dm()][0], "Retry")
        assert await until(lambda: platform.responses.get(interaction)) == {"type": 6}
    assert host.texts == ["/retry"]


async def test_refused_commands_do_not_stop_receiving(platform, host, caplog):
    host.commands = [CommandInfo("Not Valid", "Discord refuses this name")]
    async with listening(platform, host):
        await until(lambda: "slash commands were not updated" in caplog.text)
        await platform.say(platform.dm(), "hello")
        assert await host.event(text="hello")
