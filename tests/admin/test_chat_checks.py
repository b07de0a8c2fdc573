"""Whether the bot can read and write in one chat."""

import pytest

from bridge.app.checks import platform_checks
from bridge.app.plugins import validated
from channels.messages import Chat
from tests.admin.fakes import ADMINISTRATOR, HISTORY, SEND, SEND_IN_THREADS
from tests.fakes.fixtures import only


@pytest.fixture
async def faults(platform, tmp_path):
    checks = platform_checks(validated({platform.name: platform.settings()}, tmp_path), platform.name)

    async def faults(chat=None, level="failed"):
        findings = await checks.explained(checks.check_chat(chat or platform.group()))
        return " ".join(f"{finding.text} {finding.remedy}" for finding in findings if finding.level == level)

    yield faults
    await checks.close()
    assert not any(platform.posts.values()) and not platform.typing


async def test_a_refused_token_is_a_finding(platform, faults):
    platform.revoked = True
    assert "token" in await faults()


@only("telegram")
@pytest.mark.parametrize(
    ("member", "place", "told"),
    [
        ({"status": "kicked"}, {}, "not in this group"),
        ({"status": "restricted", "is_member": False}, {}, "not in this group"),
        ({"status": "restricted", "is_member": True, "can_send_messages": False}, {}, "may not write"),
        ({"status": "member"}, {"permissions": {"can_send_messages": False}}, "may not write"),
        ({"status": "administrator"}, {"type": "channel"}, "a channel"),
    ],
)
async def test_telegram_rights(platform, faults, member, place, told):
    platform.member = member
    platform.place |= place
    assert told in await faults()


@only("telegram")
async def test_telegram_topics_and_moves(platform, faults):
    topic = Chat("telegram", platform.group().id, "7")
    assert "no topics" in await faults(topic)
    platform.place["is_forum"] = True
    assert not await faults(topic)
    platform.migrated["-5"] = platform.group().id
    assert platform.group().id in await faults(Chat("telegram", "-5"))


@only("discord")
async def test_discord_overwrites_apply_in_order(platform, faults):
    group, everyone, role, bot = platform.group(), platform.server_id, platform.bot_role, platform.bot["id"]
    platform.overwrite(group, (everyone, 0, SEND), (platform.staff_role, SEND, 0))
    assert "lacks Send Messages there" in await faults()
    platform.overwrite(group, (role, SEND, 0), (everyone, 0, SEND | HISTORY))
    assert not await faults()
    assert "Read Message History" in await faults(level="warning")
    platform.overwrite(group, (bot, 0, SEND), (role, SEND, 0))
    assert "Send Messages" in await faults()
    platform.permissions[role] = ADMINISTRATOR
    assert not await faults()
    platform.rest.forbidden.add(group)
    assert "View Channel" in await faults()


@only("discord")
async def test_discord_threads_and_categories(platform, faults):
    thread = await platform.thread(platform.group())
    platform.overwrite(platform.group(), (platform.server_id, 0, SEND))
    assert not await faults(thread)
    assert thread.key in await faults(Chat("discord", thread.thread))
    platform.overwrite(platform.group(), (platform.server_id, 0, SEND_IN_THREADS))
    assert "Send Messages In Threads" in await faults(thread)
    platform.channel_fields = {thread: {"thread_metadata": {"locked": True}}, platform.group(2): {"type": 4}}
    assert "locked" in await faults(thread)
    assert "category" in await faults(platform.group(2))


@only("slack")
async def test_slack_threads_scopes_and_archives(platform, faults):
    assert not await faults(await platform.thread(platform.group()))
    assert "thread_not_found" in await faults(Chat("slack", "C1", "1.2"))
    platform.scopes.remove("chat:write")
    assert "chat:write" in await faults()
    platform.archived = True
    assert "archived" in await faults()
    platform.scopes.remove("im:history")
    assert "Bot Token Scopes" in await faults()
