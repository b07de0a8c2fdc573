"""What the adapter and the checks send to Slack, held against Slack's method reference."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from slack_sdk.models.blocks import Block

import channels.slack
from channels.messages import Alias, Bubble, Button, Upload
from channels.slack.checks import SlackChecks
from channels.slack.manifest import BOT_SCOPES
from channels.slack.spec import SlackKeys
from chatbridge_testkit.host import RecordingHost, listening, outgoing
from chatbridge_testkit.platform import File
from tests.fakes.fixtures import only
from tests.fakes.slack_api import SCOPES

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "conformance" / "platforms" / "slack-api-ref"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="Slack's reference is not beside the project")

METHOD = re.compile(r'"((?:apps|assistant|agents|auth|chat|conversations|files|reactions|users)\.[\w.]+)"')
# The reference describes these as a form has them. In a JSON body they are JSON themselves.
NESTED = ("blocks", "metadata")
# For a method that the folder lacks, from https://docs.slack.dev/reference/methods/files.delete
NOTED = {
    "files.delete": {
        "scope": {"bot": ["files:write"]},
        "json_input_supported": True,
        "args": {"required": ["token", "file"], "properties": {"token": {}, "file": {"type": "string"}}},
    }
}


def reference(method):
    path = FOLDER / f"{method}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else NOTED[method]


def callable_methods():
    sources = Path(channels.slack.__file__).parent.glob("*.py")
    return {method for source in sources for method in METHOD.findall(source.read_text("utf-8"))}


def faults(method, arguments, is_json):
    described = reference(method)
    schema, values = described["args"] | {"additionalProperties": False}, {"token": "in a header"}
    for name, value in arguments.items():
        kind = schema["properties"].get(name, {}).get("type")
        if is_json:
            values[name] = json.dumps(value) if name in NESTED else value
        elif kind == "boolean":
            values[name] = {"1": True, "true": True, "0": False, "false": False}.get(value, value)
        else:
            values[name] = int(value) if kind in ("integer", "number") and value.isdecimal() else value
    found = [error.message for error in Draft202012Validator(schema).iter_errors(values)]
    return found + ["it takes no JSON"] * (is_json and not described.get("json_input_supported"))


async def use_everything(platform):
    host, group = RecordingHost(), platform.group()
    thread, buttons = await platform.thread(group), (Button("Yes", "/yes"),)
    file = {"id": platform.host_file(File("a.txt", "text/plain", b"a"))["id"], "file_access": "check_file_info"}
    async with listening(platform, host) as channel:
        for chat in (group, thread):
            event = await host.event(id=await platform.write(chat, "see <#C2>", files=[file]))
            await channel.download(event.attachments[0], 10)
            for active in (True, False):
                await channel.typing(chat, event.id, active)
            for bubble in (Bubble("plain"), Bubble("**rich**", plain="rich")):
                alias = Alias("Ada · Telegram", bubble, "https://example.com/a.png")
                for message in (outgoing(bubble), outgoing(bubble, buttons=buttons), outgoing(bubble, alias=alias)):
                    posted = await channel.send(chat, message)
                    assert await channel.find(chat, message, None) == posted
                    await channel.edit(chat, posted, message)
                    await channel.delete(chat, posted)
            for caption in ("", "a caption"):
                uploaded = await channel.upload(chat, Upload("b.txt", "text/plain", b"b"), outgoing(caption))
                await channel.delete(chat, uploaded)
    for chat in (group, thread):
        for _ in range(101):  # a second page
            platform.record(chat, user="U1", text="away")
        await platform.say(chat, f"last in {chat.key}")
    async with listening(platform, host):
        for chat in (group, thread):
            await host.event(text=f"last in {chat.key}")
    checks = SlackChecks(SlackKeys(**platform.settings()))
    findings = [*await checks.check(), *await checks.check_chat(group), *await checks.check_chat(thread)]
    await checks.close()
    assert not any(finding.is_failure for finding in findings)


@only("slack")
async def test_every_request_follows_the_reference(platform):
    await use_everything(platform)
    assert {method for method, _ in platform.calls} == callable_methods()
    for method, arguments in platform.calls:
        assert faults(method, arguments, method in platform.json_calls) == [], (method, arguments)
        for block in arguments.get("blocks", ()):
            assert Block.parse(block).to_dict() == block  # the SDK's models check lengths and drop unknown fields


@pytest.mark.parametrize(
    ("method", "arguments", "is_json"),
    [
        ("chat.delete", {"channel": "C1"}, True),
        ("chat.delete", {"channel": "C1", "ts": 1.5}, True),
        ("chat.update", {"channel": "C1", "ts": "1.5", "mrkdwn": False}, True),
        ("users.info", {"user": "U1"}, True),
        ("users.info", {"user": "U1", "include_locale": "True"}, False),
    ],
)
def test_a_wrong_request_would_be_noticed(method, arguments, is_json):
    assert len(faults(method, arguments, is_json)) == 1


def test_the_manifest_has_the_scopes_that_the_methods_need_and_no_others():
    needed = {scope for method in callable_methods() for scope in reference(method)["scope"].get("bot", ())}
    # For events, the slash command, and the arguments `username` and `icon_url`.
    assert set(BOT_SCOPES) == needed | {"app_mentions:read", "reactions:read", "commands", "chat:write.customize"}


def test_the_fake_asks_for_the_real_scopes():
    assert [method for method, scope in SCOPES.items() if scope not in reference(method)["scope"]["bot"]] == []
