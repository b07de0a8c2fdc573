"""Payloads that other projects recorded from Slack go through the socket and the inbound parser."""

import json
import re
from pathlib import Path

import pytest

from channels.messages import Chat
from channels.slack import twins
from chatbridge_testkit.host import RecordingHost, listening
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.fakes.slack_api import BOT_USER

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "conformance" / "platforms"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recorded payloads are not beside the project")

THANKS, PACT = "Hi there! Thanks for sharing the info!", "Let's make a pact."
SNIPPET = "file test_text.txt test text"
# Each event's summary, and the recordings that give it. The rest are notices, the bot's own posts, or not for it.
EXPECTED = {
    "bolt-python": {
        "message mention / Hi there!": [0, 19],
        "message mention / hey": [4],
        "message / Here is your file! / image test.png": [8],
        "message / Hi there! / image file.png": [29],
        "message dm thread / When Slack was released?": [9, 10, 11],
        "message thread / When Slack was released?": [13],
        "message thread / Hi there!": [30],
        "message bot / Hi there! This is a reply using response_url.": [16, 17],
        "message / @Person222": [18],
        "message / Hello World!": [20],
        "message / We've received 103 messages from you!": [21],
        "message / Please fix JIRA-1234, SCM-567 and BUG-169 as soon as you can!": [22],
        "message / This message should match the second listener only": [23],
        f"message / {THANKS}": [24],
        f"message bot / {THANKS}": [25, 26],
        "edit / Hello, world!": [2],
        "edit / updated message": [27],
        "delete / ": [28],
        "button mention / clicked": [5],
    },
    "java-slack-sdk": {
        "message dm thread / When Slack was released?": [1],
        "message mention / hey": [2],
        "message bot / Hi there!": [3],
        "message mention / test": [4],
        "message mention bot / test": [5],
        "message / @Person123 test": [6],
        "message thread mention bot / is it everything a river should be?": [7],
        "message thread bot / Hi!": [9],
        "message mention bot / hey": [10],
        "message mention / hey / image test.png": [11],
        "message / Hello world": [25],
        "message / Hello, world!": [26],
        "message dm / How many cats did we herd yesterday?": [27],
        "message / Live long and prospect.": [28],
        "message / One cannot programmatically detect the difference between `message.mpim` and `message.groups`.": [
            29
        ],
        "message dm / Hello hello can you hear me?": [30],
        f"message / {PACT}": [31],
        f"message bot / {PACT}": [32],
        f"message thread bot / {PACT}": [33],
        f"message / Here you are / {SNIPPET}": [34],
        f"message / Check this snippet / {SNIPPET}": [36],
        "message thread / This is the text in the message / file sample.txt title string": [37],
        "message / hey": [39],
        "edit thread / updated message": [12],
        f"edit / Here you are - let me know if you need other files as well / {SNIPPET}": [35],
        "delete dm / ": [13],
        "delete / ": [14, 15],
        "delete bot / ": [24],
        "button mention / click_me_123": [40],
        "button dm mention / clicked": [45],
    },
    "replay": {
        "message mention / Test": ["actions-reactions/slack mention"],
        "message mention / Hey": [f"{folder}slack mention" for folder in ("", "channel/", "dm/", "native-table/")],
        "message mention / Can you see the name of this channel: #room00FAKECHAN2?": ["channel-mention/slack mention"],
        "message dm / hello hello": ["dm/slack-direct directDM"],
        "message dm / cool!!": ["dm/slack-direct followUp"],
        "message thread / DM me": ["dm/slack dmRequest"],
        "message dm / Hey!": ["dm/slack dmMessage"],
        "message mention / test": ["member-joined-channel/slack mention", "modals/slack-private-metadata mention"],
        "message mention / Hello": ["modals/slack mention"],
        "message mention / testing": ["slack-multi-workspace/team1 mention"],
        "message mention / hello from team 2": ["slack-multi-workspace/team2 mention"],
        "message thread / Hi": ["slack followUp"],
        "message mention / /test-feedback": ["slash-commands/slack slashCommand"],
        "message mention / /test-feedback some arguments here": ["slash-commands/slack slashCommandWithArgs"],
        "message mention / AI What is love?": ["streaming/slack aiMention"],
        "message thread / Who are you?": ["streaming/slack followUp"],
        "message thread / ping?": ["streaming/slack threadFollowUp"],
        "message mention / [AI] I don't really understand this explanation. / image image.png": [
            "streaming/slack aiMentionWithFile"
        ],
        "message thread bot / Which option should I use?\nSelect an option to continue:\n[Option A]": [
            "streaming/slack promptMessage"
        ],
        "button thread mention / bug": ["modals/slack-private-metadata action"],
        "button thread mention / option-a": ["streaming/slack buttonAction"],
    },
    "log": {
        "message mention / 1": [0, 1],
        "message thread / 2": [3],
        "message dm / summarize this": [8],
        "message / Which devices support remote firmware upgrades?\n"
        "| Manufacturer | Identifier Listed | Units |\n| Samsung | QB55C | 3 |": [11],
    },
}


def listed(project):
    for index, entry in enumerate(json.loads((FOLDER / project / "payloads.json").read_text("utf-8"))):
        text = json.dumps(entry["payload"])
        if '"app_mention"' in text and (bot := re.search(r"<@(\w+)>", text)):
            text = text.replace(bot[1], BOT_USER)
        yield index, json.loads(text)


def replayed(_):
    for path in sorted((FOLDER / "vercel-chat" / "replay").rglob("*.json")):
        if "slack" in (name := path.relative_to(FOLDER / "vercel-chat" / "replay").with_suffix("").as_posix()):
            recording = json.loads(path.read_text("utf-8"))
            for key, payload in recording.items():
                if isinstance(payload, dict) and not key.endswith("Context"):  # those are the recorder's own state
                    yield f"{name} {key}", json.loads(json.dumps(payload).replace(recording["botUserId"], BOT_USER))


def logged(_):
    """They are JavaScript strings."""
    log = (FOLDER / "vercel-chat" / "slack-sample-messages.md").read_text("utf-8").replace("U00FAKEBOT01", BOT_USER)
    for index, body in enumerate(re.findall(r"body: ['`](\{.*\})['`]", log)):
        yield index, json.loads(body.replace("\\\\", "\\"))


def summary(event):
    """Its kind, its flags, its text, then each attachment."""
    flags = {"dm": event.private, "thread": event.chat.thread, "mention": event.mentioned, "bot": event.sender.is_bot}
    shown = [f"{file.kind} {file.name} {file.text}".strip() for file in event.attachments]
    return " / ".join([" ".join([event.kind, *(flag for flag in flags if flags[flag])]), event.text, *shown])


@only("slack")
@pytest.mark.parametrize(
    ("source", "read"),
    [("bolt-python", listed), ("java-slack-sdk", listed), ("replay", replayed), ("log", logged)],
)
async def test_each_recording_gives_its_event_or_none(platform, monkeypatch, caplog, source, read):
    monkeypatch.setattr(twins, "LONGEST_WAIT", 0)  # no recording has its twin's history
    monkeypatch.setattr(twins, "REMEMBERED", 0)  # unrelated recordings share timestamps
    host, found = RecordingHost(), {}
    async with listening(platform, host):
        for name, payload in read(source):
            is_bare_event = payload.get("type") in ("message", "app_mention")
            host.offered.clear()
            await (platform.emit(payload) if is_bare_event else platform.envelope("recorded", payload))
            await until(lambda: not platform.unacknowledged)
            if host.offered:
                (found[name],) = map(summary, host.offered)
    assert "cannot be read" not in caplog.text
    assert found == {name: event for event, names in EXPECTED[source].items() for name in names}


@only("slack")
async def test_a_recorded_reaction(platform):
    recorded = json.loads((FOLDER / "vercel-chat/replay/actions-reactions/slack.json").read_bytes())["reaction"]
    host = RecordingHost()
    host.mirrored.add(Chat("slack", "C00FAKECHAN1"))
    async with listening(platform, host):
        await platform.envelope("events_api", recorded)
        (read,) = await until(lambda: host.reactions)
    assert (read.message_id, read.sender.id, read.emoji, read.added) == (
        "1767326126.896109",
        "U00FAKEUSER1",
        "👍",
        True,
    )
