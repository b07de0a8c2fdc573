"""What is particular to sending on Slack."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from channels.errors import FormatRejected, OutcomeUnknown, Rejected, RetryLater
from channels.messages import Attachment, Bubble, Button, Upload
from channels.slack import api
from chatbridge_testkit.host import outgoing
from chatbridge_testkit.platform import File
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only

pytestmark = only("slack")
MARKDOWN = Bubble("**bold**", plain="bold")
BLOCKS = Bubble("notification", {"blocks": [{"type": "markdown", "text": "**bold**"}]}, plain="bold")


def responding(**body):
    async def respond():
        return web.json_response(body)

    return respond


@pytest.fixture
async def elsewhere():
    """A server that is not Slack, and the Authorization header of each request to it."""
    seen = []

    async def serve(request):
        seen.append(request.headers.get("Authorization"))
        return web.Response(body=b"content")

    async with RawTestServer(serve) as server:
        yield str(server.make_url("/file")), seen


@pytest.mark.parametrize("buttons", [(), (Button("Stop", "/stop"),)])
@pytest.mark.parametrize(
    ("bubble", "text"), [(MARKDOWN, "**bold**"), (BLOCKS, "**bold**"), (Bubble("*a* <b>"), "*a* <b>")]
)
async def test_each_kind_of_bubble_is_sent_and_edited(platform, channel, bubble, text, buttons):
    message = outgoing(bubble, buttons=buttons)
    message_id = await channel.send(platform.dm(), message)
    await channel.edit(platform.dm(), message_id, message)
    assert platform.shown[platform.dm()] == [text, text]
    assert len(platform.posts[platform.dm()][0].buttons) == len(buttons)
    (request,) = platform.called("chat.postMessage")
    assert request["unfurl_links"] is request["unfurl_media"] is False
    assert "blocks" in request or "markdown_text" in request or request["mrkdwn"] is False


async def test_a_plain_edit_may_be_as_long_as_a_bubble(platform, channel):
    await channel.edit(platform.dm(), await channel.send(platform.dm(), outgoing("…")), outgoing("a" * 12_000))
    assert platform.texts(platform.dm()) == ["a" * 12_000]


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_send_is_found_beyond_the_first_page(platform, channel, in_thread):
    chat = await platform.thread(platform.group()) if in_thread else platform.group()
    message = outgoing("needle")
    for position in range(501):
        if position == 250:
            message_id = await channel.send(chat, message)
        platform.record(chat, user="U1", text="hay")
    assert await channel.find(chat, message, "FILE1") == message_id


async def test_unreadable_history_means_sending_again_but_an_outage_does_not(platform, channel):
    platform.scopes.remove("im:history")
    assert await channel.find(platform.dm(), outgoing("lost?"), None) is None
    platform.overrides["conversations.history"] = responding(ok=False, error="service_unavailable")
    with pytest.raises(RetryLater):
        await channel.find(platform.dm(), outgoing("lost?"), None)


async def test_a_response_that_never_comes_is_an_unknown_outcome(platform, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", aiohttp.ClientTimeout(total=0.1))
    platform.overrides["chat.postMessage"] = asyncio.Event().wait
    channel = platform.channel()
    with pytest.raises(OutcomeUnknown):
        await channel.send(platform.dm(), outgoing("hello"))
    await channel.close()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("internal_error", OutcomeUnknown),
        ("ratelimited", RetryLater),
        ("msg_blocks_too_long", FormatRejected),
        ("is_archived", Rejected),
    ],
)
async def test_error_codes_are_translated(platform, channel, code, expected):
    platform.overrides["chat.postMessage"] = responding(ok=False, error=code)
    with pytest.raises(expected, match=code):
        await channel.send(platform.dm(), outgoing("hello"))


@pytest.mark.parametrize(
    ("body", "kind"), [("{cut", "application/json"), ("[1]", "application/json"), ("hi", "text/plain")]
)
async def test_an_unreadable_response_is_an_unknown_outcome(platform, channel, body, kind):
    async def garble():
        return web.Response(text=body, content_type=kind)

    platform.overrides["chat.postMessage"] = garble
    with pytest.raises(OutcomeUnknown):
        await channel.send(platform.dm(), outgoing("hello"))


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_reaction_stands_in_where_there_is_no_status(platform, channel, in_thread):
    platform.overrides["assistant.threads.setStatus"] = responding(ok=False, error="method_deprecated")
    chat = await platform.thread(platform.group()) if in_thread else platform.dm()
    question = await platform.say(chat, "well?")
    for reply_to in (question, question, None, "1.2.cafe"):
        await channel.typing(chat, reply_to)
    assert platform.reactions == {(question, "eyes")}
    for _ in range(2):
        await channel.typing(chat, question, active=False)
    assert platform.reactions == set()


async def test_a_status_is_cleared(platform, channel):
    thread = await platform.thread(platform.group())
    await channel.typing(thread, None)
    assert list(platform.statuses) == [thread]
    await channel.typing(thread, None, active=False)
    assert platform.statuses == {}


async def test_an_upload_that_failed_before_its_last_step_is_simply_tried_again(platform, channel):
    platform.overrides["files.getUploadURLExternal"] = responding(ok=False, error="internal_error")
    with pytest.raises(RetryLater):
        await channel.upload(platform.dm(), Upload("a.txt", "text/plain", b"a"), outgoing(""))


async def test_an_external_file_is_never_fetched(platform, host, channel, elsewhere):
    url, seen = elsewhere
    files = [{"name": "a", "url_private": url, "is_external": True}, {"name": "b", "url_private": url}, {"id": "F1"}]
    await platform.write(platform.dm(), "look", files=files)
    attachments = (await host.event(text="look")).attachments
    assert [attachment.kind for attachment in attachments] == ["other", "file", "other"]
    for attachment in attachments:
        with pytest.raises(Rejected):
            await channel.download(attachment, 100)
    assert seen == []


async def test_the_token_does_not_follow_a_redirect(platform, channel, elsewhere):
    url, seen = elsewhere

    async def redirect():
        raise web.HTTPFound(url)

    platform.overrides["download"] = redirect
    assert await channel.download(Attachment("file", "a", f"{platform.url}/files/F1"), 100) == b"content"
    assert seen == [None]


async def test_a_sign_in_page_or_a_deleted_file_is_no_content(platform, host, channel):
    await platform.say(platform.dm(), "", files=[File("a.txt", "text/plain", b"a")])
    (attachment,) = (await until(lambda: host.events))[0].attachments
    platform.files.clear()
    with pytest.raises(Rejected, match="404"):
        await channel.download(attachment, 100)
    platform.scopes.remove("files:read")
    with pytest.raises(Rejected, match="files:read"):
        await channel.download(attachment, 100)


async def test_an_upload_is_deleted_by_its_id_and_one_that_is_gone_is_no_error(platform, channel):
    chat = platform.group()
    file_id = await channel.upload(chat, Upload("a.txt", "text/plain", b"a"), outgoing(""))
    for gone in (file_id, file_id, "FUNKNOWN"):
        await channel.delete(chat, gone)
        assert platform.posts[chat] == []
    with pytest.raises(Rejected, match="cant_delete_file"):
        await channel.delete(chat, platform.host_file(File("theirs.txt", "text/plain"))["id"])
