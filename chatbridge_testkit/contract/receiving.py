"""What every adapter promises about receiving."""

import time

import pytest

from channels.contract import Channel
from channels.errors import Misconfigured
from channels.messages import Button
from chatbridge_testkit.contract.abilities import needs
from chatbridge_testkit.host import RecordingHost, assert_no_secret, listening, outgoing
from chatbridge_testkit.platform import FakePlatform, File
from chatbridge_testkit.waiting import until


async def test_a_private_message_arrives(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    message_id = await platform.say(platform.dm(), "a < b && 你好 👋")
    event = await host.event(id=message_id)
    assert (event.chat, event.kind, event.text) == (platform.dm(), "message", "a < b && 你好 👋")
    assert (event.sender.id, event.sender.name, event.sender.is_bot) == (platform.user_id(1), "Person1", False)
    assert event.chat.platform == channel.name == platform.name
    assert event.private
    assert event.sent_at == pytest.approx(time.time(), abs=300)


async def test_a_group_message_says_whether_the_bot_was_mentioned(
    platform: FakePlatform, host: RecordingHost, channel: Channel
) -> None:
    await platform.say(platform.group(), "among ourselves", person=2)
    await platform.say(platform.group(), "to you", mention=True)
    aside, addressed = await host.event(text="among ourselves"), await host.event(text="to you")
    assert (aside.chat, aside.private, aside.mentioned) == (platform.group(), False, False)
    assert aside.sender.id == platform.user_id(2)
    assert (addressed.chat, addressed.private, addressed.mentioned) == (platform.group(), False, True)


async def test_a_thread_is_a_chat_of_its_own(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    thread = await platform.thread(platform.group())
    await platform.say(thread, "inside", mention=True)
    event = await host.event(text="inside")
    assert event.chat == thread
    assert event.chat.thread and event.chat.parent == platform.group()
    assert event.quote is None or channel.capabilities.replies_are_threads


async def test_a_thread_names_the_message_that_it_hangs_from(
    platform: FakePlatform, host: RecordingHost, channel: Channel
) -> None:
    needs(platform.names_thread_roots)
    root = await platform.say(platform.group(), "opening")
    await platform.say(await platform.thread(platform.group(), root), "inside")
    assert (await host.event(text="inside")).thread_root == root


async def test_a_reply_carries_its_quote(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    needs(platform.has_quotes and not channel.capabilities.replies_are_threads)
    group = platform.group()
    theirs = await platform.say(group, "a claim", person=2)
    mine = await channel.send(group, outgoing("an answer"))
    await platform.say(group, "is it so?", reply_to=theirs)
    await platform.say(group, "why?", reply_to=mine)
    quote = (await host.event(text="is it so?", chat=group)).quote
    assert quote
    assert (quote.id, quote.author, quote.text, quote.from_me) == (theirs, "Person2", "a claim", False)
    quote = (await host.event(text="why?", chat=group)).quote
    assert quote
    assert (quote.id, quote.text, quote.from_me) == (mine, "an answer", True)


async def test_no_bot_passes_for_a_person(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    await channel.send(platform.group(), outgoing("my own"))
    await platform.say(platform.group(), "beep", person=2, bot=True, mention=True)
    await platform.say(platform.group(), "a person")
    await host.event(text="a person")
    assert [event.text for event in host.events if not event.sender.is_bot] == ["a person"]
    assert "my own" not in host.texts


async def test_a_chats_messages_keep_their_order(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    texts = [f"number {n}" for n in range(20)]
    for text in texts:
        await platform.say(platform.dm(), text)
    await until(lambda: len(host.events) == len(texts))
    assert host.texts == texts


async def test_each_edit_is_an_event(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    message_id = await platform.say(platform.dm(), "frist")
    await host.event(text="frist")
    for text in ("first", "first!"):
        await platform.edit(platform.dm(), message_id, text)
        edit = await host.event(text=text)
        assert (edit.kind, edit.target, edit.chat) == ("edit", message_id, platform.dm())
        assert edit.sender.id == platform.user_id(1)


async def test_a_deletion_is_an_event(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    needs(platform.tells_of_deletions)
    message_id = await platform.say(platform.dm(), "oops")
    await host.event(text="oops")
    await platform.delete(platform.dm(), message_id)
    event = await host.event(kind="delete")
    assert (event.chat, event.id, event.target) == (platform.dm(), message_id, message_id)


@pytest.mark.parametrize(
    "file",
    [
        File("notes.txt", "text/plain", b"some notes"),
        File("photo.jpg", "image/jpeg", b"\xff\xd8 pixels", "image"),
        File("voice.ogg", "audio/ogg", b"OggS sound", "audio"),
    ],
    ids=lambda file: file.kind,
)
async def test_an_attachment_can_be_downloaded(
    platform: FakePlatform, host: RecordingHost, channel: Channel, file: File
) -> None:
    needs(channel.can("download"))
    await platform.say(platform.dm(), "look", files=[file])
    (attachment,) = (await host.event(text="look")).attachments
    assert (attachment.kind, attachment.name, attachment.mime) == (file.kind, file.name, file.mime)
    assert attachment.size == len(file.data)
    assert_no_secret(platform, attachment)
    assert await channel.download(attachment, len(file.data)) == file.data


async def test_a_download_stops_past_the_limit(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    needs(channel.can("download"))
    await platform.say(platform.dm(), "", files=[File("big.bin", "application/octet-stream", bytes(8 << 20))])
    (attachment,) = (await host.event(text="")).attachments
    assert 1000 < len(await channel.download(attachment, 1000)) < 8 << 20


@pytest.mark.parametrize("private", [True, False])
async def test_a_native_command_arrives_as_text(
    platform: FakePlatform, host: RecordingHost, channel: Channel, private: bool
) -> None:
    chat = platform.dm() if private else platform.group()
    await platform.command(chat, "mode", "code")
    await platform.command(chat, "help")
    for text in ("/mode code", "/help"):
        event = await host.event(text=text)
        assert (event.chat, event.kind, event.private, event.mentioned) == (chat, "message", private, True)
        assert event.sender.id == platform.user_id(1)
    await channel.send(chat, outgoing("done", reply_to=event.id))
    assert platform.texts(chat)[-1] == "done"


async def test_commands_appear_in_the_menu(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    needs(platform.has_menu)
    assert sorted(await until(lambda: platform.commands)) == ["help", "mode"]


async def test_each_press_of_a_button_is_an_event(
    platform: FakePlatform, host: RecordingHost, channel: Channel
) -> None:
    needs(platform.has_buttons)
    chat = platform.group()
    message_id = await channel.send(chat, outgoing("Sure?", buttons=(Button("Yes", "/yes 7"), Button("No", "/no 7"))))
    (post,) = platform.posts[chat]
    assert post.buttons == {"Yes": "/yes 7", "No": "/no 7"}
    for _ in range(2):
        await platform.press(chat, post, "No", person=2)
    await until(lambda: len(host.events) == 2)
    for event in host.events:
        assert (event.kind, event.chat, event.text, event.target) == ("button", chat, "/no 7", message_id)
        assert (event.sender.id, event.mentioned) == (platform.user_id(2), True)


async def test_a_repeated_event_keeps_its_key(platform: FakePlatform, host: RecordingHost, channel: Channel) -> None:
    await platform.say(platform.group(), "once", mention=True)
    await host.event(text="once")
    await platform.redeliver()
    await platform.say(platform.group(), "next")
    await host.event(text="next")
    assert host.texts == ["once", "next"]


async def test_messages_sent_while_away_arrive_in_order(platform: FakePlatform, host: RecordingHost) -> None:
    chats = [platform.dm(), platform.group(), await platform.thread(platform.group(2))]
    async with listening(platform, host):
        for chat in chats:
            await platform.say(chat, "before", mention=chat != platform.dm())
            await host.event(chat=chat, text="before")
    for chat in chats:
        await platform.say(chat, "away 1")
        await platform.say(chat, "away 2")
    async with listening(platform, host):
        await platform.say(chats[0], "after")
        await host.event(text="after")
        for chat in chats:
            await host.event(chat=chat, text="away 2")
    heard = [[event.text for event in host.events if event.chat == chat] for chat in chats]
    assert heard == [["before", "away 1", "away 2", "after"], *[["before", "away 1", "away 2"]] * 2]


async def test_a_dropped_connection_loses_nothing(
    platform: FakePlatform, host: RecordingHost, channel: Channel
) -> None:
    await platform.say(platform.dm(), "before")
    await host.event(text="before")
    await platform.disconnect()
    await platform.say(platform.dm(), "between")
    await until(platform.listening.is_set)
    await platform.say(platform.dm(), "after")
    await host.event(text="after")
    assert host.texts == ["before", "between", "after"]
    await until(lambda: host.healthy)


async def test_a_message_that_was_not_stored_comes_again(platform: FakePlatform, host: RecordingHost) -> None:
    async with listening(platform, host):
        await platform.say(platform.dm(), "stored")
        await host.event(text="stored")
        host.gate.clear()
        await platform.say(platform.dm(), "in flight")
        await until(lambda: host.offered[-1].text == "in flight")
    successor = type(host)()
    successor.stored_cursors = host.stored_cursors
    async with listening(platform, successor):
        assert (await successor.event(text="in flight")).chat == platform.dm()


async def test_a_revoked_token_asks_for_the_admin(platform: FakePlatform, host: RecordingHost) -> None:
    platform.revoked = True
    channel = platform.channel()
    with pytest.raises(Misconfigured, match="token") as caught:
        await channel.listen(host)
    await channel.close()
    assert_no_secret(platform, caught.value)
