"""Slack's own kinds of message, sent to the whole bot."""

import io

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from PIL import Image

from channels.slack import directory, twins
from chatbridge_testkit.model import as_said, last_user_text, says
from chatbridge_testkit.platform import File
from chatbridge_testkit.waiting import until
from tests.channels.test_slack_blocks import TABLE, rich, run, section
from tests.fakes.fixtures import only
from tests.fakes.slack_api import BOT_USER

pytestmark = only("slack")
NOTES = File("notes.txt", "text/plain", b"Rent is due.")


@pytest.fixture(autouse=True)
def _patient_and_brief(model, monkeypatch):
    model.respond = lambda body: says("Seen.")
    monkeypatch.setattr(directory, "CONTENT_PATIENCE", 30)
    monkeypatch.setattr(twins, "LONGEST_WAIT", 30)


async def asked(bot, platform, model):
    """What the model got in the one turn. The person must have been told of no trouble."""
    await bot.settled(1)
    assert [post.text for posts in platform.posts.values() for post in posts] == ["Seen."]
    (request,) = model.requests
    return as_said(request["messages"][-1])


async def test_a_question_in_a_pictures_thread_brings_the_picture(bot, platform, model):
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    file = platform.host_file(File("cat.png", "image/png", png.getvalue()))
    root = platform.record(platform.group(), user="U2", text="", files=[file])["ts"]
    await bot.start()
    await platform.say(await platform.thread(platform.group(), root), "what is this?", mention=True)
    assert [part["type"] for part in await asked(bot, platform, model)].count("image_url") == 1


async def test_a_pasted_table_gives_its_cells(bot, platform, model):
    await bot.start()
    await platform.write(platform.dm(), "add these up", attachments=[{"id": 1, "blocks": [TABLE]}])
    assert "| 0 | 01067 |" in await asked(bot, platform, model)


async def test_a_voice_clip_is_transcribed(bot, platform, model):
    async def transcribe(request):
        with (await request.post())["file"].file as file:
            return web.json_response({"text": file.read()[8:].decode()})

    clip = platform.host_file(File("audio_message.mp4", "video/mp4", b"\0\0\0 ftypCall me."))
    speech = web.Application()
    speech.router.add_post("/v1/audio/transcriptions", transcribe)
    async with TestServer(speech) as server:
        await bot.start(voice={"base_url": str(server.make_url("/v1"))})
        await platform.write(platform.dm(), "", files=[clip | {"subtype": "slack_audio"}])
        assert "Call me." in await asked(bot, platform, model)


async def test_a_slack_connect_file_and_a_canvas_are_read(bot, platform, model):
    stub = {"id": platform.host_file(NOTES)["id"], "file_access": "check_file_info"}
    canvas = platform.host_file(File("Plan", "text/html", b"<h1>Plan</h1><p>Dig <b>here</b></p>"))
    await bot.start()
    await platform.write(platform.dm(), "Look", files=[stub, canvas | {"mimetype": "application/vnd.slack-docs"}])
    content = await asked(bot, platform, model)
    assert "Rent is due." in content and "Dig **here**" in content


async def test_a_mention_before_its_twin_is_one_turn_with_the_files(bot, platform, model):
    await bot.start()
    message = platform.record(
        platform.group(), user="U1", text=f"<@{BOT_USER}> Look", files=[platform.host_file(NOTES)]
    )
    await platform.announce_mention("C1", message)
    await platform.announce("C1", message)
    await until(lambda: not platform.unacknowledged)
    assert "Rent is due." in await asked(bot, platform, model)


async def test_a_notice_from_slack_is_not_answered(bot, platform, model):
    await bot.start()
    await platform.announce("D1", {"user": "USLACK", "text": "<@U2> archived the channel"})
    await platform.say(platform.dm(), "hello")
    assert await asked(bot, platform, model) == "hello"


@pytest.mark.parametrize(
    ("fields", "is_command"),
    [
        ({"blocks": [rich(section({"type": "user", "user_id": BOT_USER}, " !new"))]}, True),
        ({"blocks": [rich(section("!new", kind="quote"))]}, False),
        ({"blocks": [rich(section("!new", kind="preformatted"))]}, False),
        ({"blocks": [rich(section(run("!new", "code")))]}, False),
        ({"attachments": [{"is_share": True, "author_name": "Ada", "text": "!new"}]}, False),
    ],
    ids=["typed", "quoted", "code_block", "code", "shared"],
)
async def test_only_a_typed_command_is_run(bot, platform, model, fields, is_command):
    await bot.start()
    await platform.write(platform.dm(), "", **fields)
    await bot.settled(1)
    assert len(platform.posts[platform.dm()]) == 1
    assert ["!new" in last_user_text(request) for request in model.requests] == ([] if is_command else [True])
