"""Someone posts a file, and someone else asks the bot about it."""

import base64
import json
import re

import pytest

from chatbridge_testkit.platform import File
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.media.samples import png

PICTURE = File("cat.png", "image/png", png(), "image")
NOTES = File("notes.txt", "text/plain", b"The gate opens at nine.")
pytestmark = pytest.mark.parametrize("file", [PICTURE, NOTES], ids=["picture", "text"])


@pytest.fixture
async def ask(bot, platform, model, file):
    """Checks that the question reaches the model with the file, which is put down to the one who posted it."""
    await bot.start()

    async def ask(chat, **where):
        await platform.say(chat, "what is this?", person=1, mention=True, **where)
        await until(lambda: any(platform.posts.values()), 30)
        (request,) = model.requests
        asked = json.dumps(request["messages"][-1]["content"])
        assert (base64.b64encode(file.data) if file is PICTURE else file.data).decode() in asked
        assert re.search(r"(reply to|opens with) Person2[^\]]*\[(image|file): .*Person1: what is this\?", asked), asked

    return ask


async def test_in_a_reply(platform, ask, file):
    group = platform.group()
    posted = await platform.say(group, "", person=2, files=[file])
    if platform.name == "slack":
        await ask(await platform.thread(group, posted))
    else:
        await ask(group, reply_to=posted)


@only("discord")
async def test_in_a_thread_that_was_opened_on_it(platform, ask, file):
    posted = await platform.say(platform.group(), "", person=2, files=[file])
    await ask(await platform.thread(platform.group(), posted))


@only("discord")
async def test_in_its_forum_post(platform, ask, file):
    platform.forums.add(forum := platform.group(2))
    await ask(await platform.forum_post(forum, "Help", "", person=2, files=[file]))
