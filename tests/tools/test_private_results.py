"""What only one person may see reaches only their turns."""

import json
import re

import pytest

from bridge.api import Tool
from chatbridge_testkit.model import calls, fails, says
from tests.fakes.fixtures import only
from tests.storage.test_removal import quiet

pytestmark = only("telegram")
ADMIN, MEMBER = 1, 2


def giving(name, text, **traits):
    async def run(_, __):
        return text

    return Tool(name, "A tool", {"type": "object"}, run, read_only=True, **traits)


@pytest.fixture
async def ask(bot, platform, model):
    """Returns the turn's last request."""
    bot.tools = [
        giving("payroll", "walrus", admins_only=True),
        giving("diary", "walrus", private=True),
        giving("weather", "sunny"),
    ]
    await bot.start(telegram={"admins": [platform.user_id(ADMIN)]})

    async def ask(person, *script, chat=None, text="go"):
        model.will(*script)
        await quiet(bot, await platform.say(chat or platform.group(), text, person=person, mention=not chat))
        return json.dumps(model.requests[-1]["messages"])

    return ask


@pytest.mark.parametrize(
    "script",
    [
        [calls("payroll", reasoning="walrus")],
        [calls("diary"), calls("weather", {"for": "walrus"})],
        [calls("remember", {"fact": "walrus"})],
        [calls("remind", {"text": "walrus", "in_minutes": "60"})],
        [calls("delegate", {"task": "look"}), calls("payroll"), says("walrus")],
    ],
    ids=["admins only", "private", "memory", "reminder", "delegate"],
)
async def test_others_get_only_what_the_group_saw(ask, script):
    await ask(MEMBER, calls("weather"), "Fine.")
    await ask(ADMIN, *script, "Done.")
    assert "walrus" in await ask(ADMIN, calls("weather", {"again": "walrus"}), "Copied.")
    request = await ask(MEMBER)
    assert [word in request for word in ("walrus", "Done.", "sunny")] == [False, True, True]


async def test_the_result_of_an_ordinary_tool_is_shared(ask):
    await ask(ADMIN, calls("weather"), "Fine.")
    assert "sunny" in await ask(MEMBER)


async def test_a_summary_is_written_without_them(ask, model):
    await ask(ADMIN, calls("payroll"), "Done. " * 100)
    await ask(ADMIN, fails(400, "context_length_exceeded"), "The summary.", "Fine.")
    (summarising,) = [str(each) for each in model.requests if each["messages"][0]["content"].startswith("Summarise")]
    assert ("walrus" in summarising, "Done." in summarising) == (False, True)


async def test_the_same_person_sees_none_without_an_admins_rights(bot, ask, platform):
    await ask(ADMIN, calls("payroll"), "Done.", chat=platform.dm(ADMIN))
    assert "walrus" in await ask(ADMIN, chat=platform.dm(ADMIN))
    await bot.restart(telegram={"admins": [platform.user_id(3)]})
    assert "walrus" not in await ask(ADMIN, chat=platform.dm(ADMIN))


async def test_a_linked_account_that_is_no_admin_sees_none(bot, ask, platform):
    first, second = platform.dm(ADMIN), platform.dm(MEMBER)
    await ask(ADMIN, calls("delegate", {"task": "look"}), calls("payroll"), "walrus", "Done.", chat=first)
    await ask(ADMIN, chat=first, text="/link")
    await ask(MEMBER, chat=second, text=re.search(r"[/!]link [\w-]+", " ".join(platform.texts(first)))[0])
    request = await ask(MEMBER, chat=second)
    assert ("walrus" in request, "Done." in request) == (False, True)


@pytest.mark.parametrize("tool", ["payroll", "list_reminders", "delegate", "since_removed", "weather"])
async def test_a_history_without_audiences_goes_by_the_tool(bot, ask, tool):
    await ask(ADMIN)
    call = {"id": "a", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    old = [
        {"role": "user", "content": "go", "turn": "t"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "walrus", "tool_call_id": "a"},
        {"role": "assistant", "content": "Done."},
    ]
    bot.rows("UPDATE snapshots SET version = 1, messages = ?", json.dumps(old).encode())
    request = await ask(MEMBER)
    assert ("walrus" in request, "Done." in request) == (tool == "weather", True)


@pytest.mark.parametrize("script", [[calls("payroll"), "Done."], ["Done."]], ids=["with tools", "without"])
async def test_an_older_summary_gives_way_to_the_transcript_if_tools_went_into_it(bot, ask, script):
    await ask(ADMIN, *script)
    old = [{"role": "user", "content": "[Summary of the earlier conversation]\nwalrus"}]
    bot.rows("UPDATE snapshots SET version = 1, messages = ?", json.dumps(old).encode())
    request = await ask(MEMBER)
    assert ("walrus" in request, "Done." in request) == (len(script) == 1, len(script) == 2)
