import json
import time

import pytest

from chatbridge_testkit.fixtures import bot  # noqa: F401


async def test_a_turn_in_a_long_chat_appends_one_small_row(bot):  # noqa: F811
    await bot.start()
    for number in range(30):
        await bot.ask(f"{'A long story. ' * 200}\nPart {number}")
    before = bot.rows("SELECT * FROM snapshots ORDER BY id")
    await bot.ask("And then?")
    assert bot.rows("SELECT * FROM snapshots ORDER BY id")[:-1] == before

    ((stored,),) = bot.rows("SELECT messages FROM snapshots ORDER BY id DESC LIMIT 1")
    assert len(stored) < 600 < 80_000 < bot.rows("SELECT sum(length(messages)) FROM snapshots")[0][0]
    (question,), (answer,) = (message["parts"] for message in json.loads(stored))
    ((message_id,),) = bot.rows("SELECT event_id FROM inbox ORDER BY id DESC LIMIT 1")
    assert (question["text"], question["author"]) == ("And then?", "terminal:1")
    assert message_id in question["source"]
    assert question["at"] <= answer["at"] == pytest.approx(time.time(), abs=300)
