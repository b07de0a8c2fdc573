"""Which files are kept, and how many are in memory at once."""

import asyncio

import pytest

from bridge.engine.delivery.file_slots import file_slot
from bridge.engine.history.unseen import delete_unseen
from bridge.storage import files
from channels.messages import Upload
from chatbridge_testkit.platform import File
from tests.fakes.fixtures import only
from tests.intake.helpers import exchange
from tests.media.samples import png


async def kept(bot):
    await delete_unseen(bot.app.db, 0)
    return [name for (name,) in bot.rows("SELECT name FROM files ORDER BY name")]


@only("discord")
async def test_a_file_goes_when_the_model_will_not_see_it_again(bot, platform):
    await bot.start()
    sent = [File("a.png", "image/png", png(8), "image"), File("b.txt", "text/plain", b"words")]
    await exchange(bot, platform, platform.dm(), "look", files=sent)
    assert await kept(bot) == ["a.png", "b.txt"]
    for _ in range(6):
        await exchange(bot, platform, platform.dm(), "more")
    assert await kept(bot) == ["b.txt"]
    await exchange(bot, platform, platform.dm(), "!new")
    assert await kept(bot) == []


@only("discord")
async def test_past_the_quota_the_person_with_the_most_loses_their_oldest(bot):
    await bot.start()
    for name in ("a1", "b1", "b2", "b3", "b4"):
        record = files.attached(name, person=name[0], conversation="c", turn_id="t")
        await files.store(bot.app.db, name, name[0], Upload(name, "image/png", bytes(300_000)), record)
    await files.keep_within(bot.app.db, 1)
    assert bot.rows("SELECT id FROM files ORDER BY id") == [("a1",), ("b3",), ("b4",)]


async def test_a_third_large_file_waits_until_its_deadline_and_a_small_one_does_not():
    soon = asyncio.get_running_loop().time() + 0.05
    async with file_slot(20_000_000, "a"), file_slot(20_000_000, "b"), file_slot(1000, "c", soon):
        with pytest.raises(TimeoutError):
            async with file_slot(20_000_000, "c", soon):
                pass
