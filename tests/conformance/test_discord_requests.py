"""Every request to Discord fits its OpenAPI description, which stays outside the project."""

import json
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import channels.discord
from channels.discord import receiver
from channels.discord.checks import DiscordChecks
from channels.discord.spec import DiscordKeys
from channels.messages import Alias, Bubble, Button, Upload
from chatbridge_testkit.contract.sending import SPEECH
from chatbridge_testkit.host import RecordingHost, listening, outgoing
from chatbridge_testkit.platform import Fault, File
from chatbridge_testkit.waiting import until
from tests.admin.fakes import Discord

SPEC = Path(__file__).resolve().parents[3] / "shared/conformance/platforms/discord-api-spec/openapi.json"
pytestmark = pytest.mark.skipif(not SPEC.is_file(), reason="Discord's OpenAPI description is not beside the project")


@pytest.fixture(scope="module")
def spec():
    description = json.loads(SPEC.read_text("utf-8"))
    for name, schema in description["components"]["schemas"].items():
        if name.endswith(("Request", "RequestPartial")) and "properties" in schema:
            schema["additionalProperties"] = False  # Discord would ignore a misspelt field
    return description


def check(spec, method, path, query, body):
    """Returns the route, with its parameters unnamed."""

    def validate(value, schema):
        Draft202012Validator(schema | {"components": spec["components"]}).validate(value)

    matches = {route: re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", route), path) for route in spec["paths"]}
    route = min(filter(matches.get, matches), key=lambda route: route.count("{"))
    operation = spec["paths"][route][method.lower()]
    parameters = {
        each["name"]: each for part in (spec["paths"][route], operation) for each in part.get("parameters", ())
    }
    for name, value in (matches[route].groupdict() | query).items():
        schema = parameters[name]["schema"]
        validate(json.loads(value) if schema.get("type") in ("integer", "boolean") else value, schema)
    if "requestBody" in operation:
        fields = {name: value for name, value in body.items() if name != "file"} if isinstance(body, dict) else body
        validate(fields, operation["requestBody"]["content"]["application/json"]["schema"])
    else:
        assert not body
    return unnamed(route)


def unnamed(route):
    return re.sub(r"\{\w+\}", "{}", route)


async def send_in_every_way(platform, channel, host):
    thread = await platform.thread(platform.group(), await platform.say(platform.group(), "root"))
    question = await host.event(id=await platform.say(thread, "look", files=[File("a.txt", "text/plain", b"a")]))
    platform.signature += 1
    await channel.download(question.attachments[0], 10)
    await channel.typing(thread, question.id)
    message = outgoing("Sure?", reply_to=question.id, silent=True, buttons=(Button("Yes", "/yes"),))
    sent = await channel.send(thread, message)
    await platform.press(thread, platform.posts[thread][0], "Yes")
    await platform.command(thread, "mode", "code")
    await until(lambda: len(platform.responses) == 2)
    await channel.find(thread, replace(message, created_at=time.time() - 600), None)
    await channel.upload(thread, Upload("a.png", "image/png", b"pixels", spoiler=True), outgoing(""))
    await channel.upload(thread, SPEECH, outgoing("", reply_to=question.id, silent=True))
    platform.archived.add(thread)
    await channel.edit(thread, sent, outgoing("Done."))
    await channel.delete(thread, sent)
    aliased = outgoing("Ada: hi", silent=True, alias=Alias("Ada · Discord", Bubble("hi"), "https://example.com/a.png"))
    copy = await channel.send(thread, aliased)
    await channel.upload(thread, Upload("a.png", "image/png", b"pixels"), aliased)
    await channel.edit(thread, copy, aliased)
    for added in (True, False):
        await channel.react(thread, copy, "👍", added)
    await channel.delete(thread, copy)
    await channel.open_thread(platform.group(), await channel.send(platform.group(), aliased), "A title")
    assert [post.alias for post in platform.posts[platform.group()]] == ["Ada · Dis\u200acord"]
    return thread


async def refuse_commands(platform):
    async def refuse_late(chat):
        await until(lambda: interaction in platform.responses)
        return Fault.BLOCKED

    platform.rest.before_read = refuse_late
    interaction = await platform.command(platform.group(9), "help")
    await until(lambda: platform.follow_ups)
    platform.app_permissions = 0
    interaction = await platform.command(platform.group(), "help")
    await until(lambda: interaction in platform.responses)


async def test_every_route_is_called_as_described(spec, monkeypatch):
    monkeypatch.setattr(receiver, "INTERACTION_PATIENCE", 0.01)
    host = RecordingHost()
    async with Discord() as platform:
        async with listening(platform, host) as channel:
            thread = await send_in_every_way(platform, channel, host)
        checks = DiscordChecks(DiscordKeys(**platform.settings()))
        await checks.check()
        await checks.check_chat(thread)
        await checks.close()
        await platform.say(thread, "missed")
        async with listening(platform, host):
            await host.event(text="missed")
            await refuse_commands(platform)
    seen = {(request[0], check(spec, *request)) for request in platform.rest.requests}
    source = "".join(file.read_text("utf-8") for file in Path(channels.discord.__file__).parent.glob("*.py"))
    written = re.findall(r'(?:"([A-Z]+)", )?"(/\w+/[^" ]+)"', source)
    assert {unnamed(route) for _, route in written} == {route for _, route in seen}
    assert {(method, unnamed(route)) for method, route in written if method} <= seen
    assert {method for method, route in seen if route == "/channels/{}/messages/{}"} == {"GET", "PATCH", "DELETE"}
