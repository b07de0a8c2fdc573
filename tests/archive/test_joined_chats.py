"""`history` covers the chats that are joined now, and no others."""

import re

import pytest

from chatbridge_testkit.model import calls
from tests.storage.test_removal import quiet


@pytest.fixture
def animals(bridge, model):
    async def seen_from(side, chat, **more):
        found = []
        for arguments in ({}, {"query": "walrus otter seal"}):
            model.will(calls("history", arguments), "Done.")
            await say(bridge, side, chat, "please", **more)
            found.append(set(re.findall("walrus|otter|seal", model.heard()[-1][1])))
        assert found[0] == found[1]
        return found[0]

    return seen_from


async def say(bot, side, chat, text, **more):
    await quiet(bot, await side.say(chat, text, **more))
    return side.texts(chat)[-1:]


async def test_a_room_is_read_from_each_side_until_one_leaves(bridge, sides, animals):
    await bridge.start()
    for side, word in zip(sides, ("walrus", "otter", "seal"), strict=True):
        await say(bridge, side, side.group(), word)
    telegram, discord, slack = sides
    assert await animals(slack, slack.group(), mention=True) == {"walrus", "otter", "seal"}
    await bridge.restart(rooms={"lobby": {"chats": [discord.group().key, slack.group().key]}})
    assert await animals(discord, discord.group(), mention=True) == {"otter", "seal"}
    assert not await animals(telegram, telegram.group(), mention=True) - {"walrus"}


async def test_linked_chats_are_read_until_they_unlink_and_forget_covers_both(bridge, sides, animals):
    await bridge.start()
    _, discord, slack = sides

    async def link():
        (offer,) = await say(bridge, discord, discord.dm(), "!link")
        await say(bridge, slack, slack.dm(), f"!link {re.search('[a-z0-9]{20}', offer)[0]}")

    await say(bridge, discord, discord.dm(), "walrus")
    await say(bridge, slack, slack.dm(), "otter")
    await link()
    await say(bridge, slack, slack.dm(), "seal")
    assert await animals(discord, discord.dm()) == {"walrus", "otter", "seal"}
    await say(bridge, slack, slack.dm(), "!unlink")
    assert await animals(discord, discord.dm()) == {"walrus"}
    assert await animals(slack, slack.dm()) == {"otter"}
    await link()
    await say(bridge, slack, slack.dm(), "!forget")
    assert not re.findall(
        "walrus|otter|seal", str([bridge.transcript(), bridge.rows("SELECT messages FROM snapshots")])
    )
