"""Every request to Telegram fits aiogram's models, which are generated from the Bot API's documentation."""

import inspect
import json
import re
from pathlib import Path

import pytest
from aiogram import methods
from aiogram.types import ReactionTypeEmoji
from aiohttp import web
from pydantic import BaseModel, ValidationError

from channels import telegram
from channels.bubbles import split
from channels.contract import Channel
from channels.messages import Attachment, Button, Upload
from channels.telegram.channel import TelegramChannel
from channels.telegram.checks import TelegramChecks
from channels.telegram.reactions import SPELLINGS
from channels.telegram.spec import TelegramKeys
from chatbridge_testkit.contract.sending import SPEECH
from chatbridge_testkit.host import RecordingHost, listening, outgoing
from chatbridge_testkit.waiting import until
from tests.admin.fakes import Telegram

EXPORTED = (getattr(methods, name) for name in methods.__all__)
MODELS = {name: model for model in EXPORTED if isinstance(name := getattr(model, "__api_method__", None), str)}
# Styles are not nested, since the models take exponential time on that.
EVERY_STYLE = """# Title

**bold** *italic* ~~struck~~ ||hidden|| `code` [link](https://example.com) @someone $x^2$

> quoted

- one
- [x] done

3. three

---

```py
x = 1
```

$$\\begin{matrix} a & b \\end{matrix}$$

| a | b |
|---|--:|
| 1 | 2 |
"""


def unknown_fields(value):
    """The models let any field through, at any depth."""
    if isinstance(value, list):
        return [name for item in value for name in unknown_fields(item)]
    if isinstance(value, BaseModel):
        return [*value.model_extra, *unknown_fields(list(vars(value).values()))]
    return []


def validate(method, fields):
    parts = {name for name, value in fields.items() if isinstance(value, web.FileField)}
    assert parts == set(re.findall(r"attach://([\w-]+)", str(fields)))
    request = MODELS[method].model_validate({name: value for name, value in fields.items() if name not in parts})
    assert unknown_fields(request) == [], f"{method}: {json.dumps(fields, default=str)}"


def methods_in_source():
    source = "".join(path.read_text("utf-8") for path in Path(telegram.__file__).parent.glob("*.py"))
    return set(re.findall(r'"([a-z]+[A-Z]\w+)"', source)) & MODELS.keys()


async def drive(platform, rich):
    host, chat = RecordingHost(), platform.dm()
    topic = await platform.thread(chat)
    async with listening(platform, host, platform.channel(rich=rich)) as channel:
        question = await platform.say(topic, "hello")
        options = {"reply_to": question, "silent": True, "buttons": (Button("Yes", "/yes"),)}
        (bubble,) = split(EVERY_STYLE, channel.renderer, whole=True)
        for form in (bubble, bubble.unformatted()):
            await channel.draft(topic, 7, form)
            await channel.send(topic, outgoing(form, **options))
            message_id = await channel.send(chat, outgoing("…"))
            await channel.edit(chat, message_id, outgoing(form, **options))
            await channel.delete(chat, message_id)
        for mime in ("image/png", "image/gif", "video/mp4", "text/plain"):
            for spoiler in (False, True):
                await channel.upload(topic, Upload("name", mime, b"data", spoiler), outgoing("caption", **options))
        platform.bars_voice_notes.add(chat)
        for place in (topic, chat):
            await channel.upload(place, SPEECH, outgoing("", **options))
        await channel.typing(topic, question)
        for added in (True, False):
            await channel.react(topic, question, channel.reaction_for("❤️"), added)
        platform.files["file"] = b"data"
        await channel.download(Attachment("file", "name", "file"), 100)
        await platform.press(topic, platform.posts[topic][0], "Yes")
        platform.write(platform.group(), text="deep in a chain of replies", message_thread_id=1)
        await until(lambda: not platform.queue and platform.requests("answerCallbackQuery") and platform.commands)


@pytest.mark.parametrize("rich", [False, True], ids=["classic", "rich"])
async def test_every_request_fits_its_model(rich):
    async with Telegram() as platform:
        await drive(platform, rich)
        checks = TelegramChecks(TelegramKeys(**platform.settings()))
        await checks.check()
        await checks.check_chat(platform.group())
        await checks.close()
    for method, fields in platform.calls:
        validate(method, fields)
    assert platform.seen() == {method for method in methods_in_source() if rich or "Rich" not in method}


def test_every_method_of_the_channel_is_driven():
    own = {name for name in vars(TelegramChannel).keys() & vars(Channel).keys() if not name.startswith("_")}
    called = {"listen", "close", "link", *drive.__code__.co_names}  # `listening` calls two, and `link` sends nothing
    assert {name for name in own if callable(getattr(Channel, name))} <= called


@pytest.mark.parametrize(
    "fields",
    [
        {"chat_id": "1"},
        {"chat_id": "1", "text": "a", "silent": True},
        {"chat_id": "1", "text": "a", "entities": [{"type": "bold", "offset": 0, "length": 1, "colour": "red"}]},
    ],
)
def test_a_wrong_request_would_be_noticed(fields):
    with pytest.raises((AssertionError, ValidationError)):
        validate("sendMessage", fields)


def test_the_reactions_are_those_that_the_documentation_lists():
    listed = inspect.getsource(ReactionTypeEmoji).partition("it can be one of")[2].splitlines()[0]
    assert SPELLINGS.keys() == set(re.findall(r'"([^ ".]+)"', listed))
