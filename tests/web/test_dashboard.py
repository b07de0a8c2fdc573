"""What the dashboard reads and changes."""

import asyncio
import time

import pytest

from chatbridge_testkit.model import fails, says
from chatbridge_testkit.platform import Fault
from chatbridge_testkit.waiting import until


async def test_a_failed_turn_is_retried_once_however_often_the_button_is_pressed(site, bot, platform, model):
    await site.start()
    model.will(fails(400))
    await platform.say(platform.dm(), "hello")
    await bot.settled(1)
    (failed,) = (await site.get("/api/overview"))["failed"]
    assert (failed["kind"], failed["reason"], failed["chat"]) == ("turn", "rejected", platform.dm().key)
    presses = await asyncio.gather(*(site.call("POST", f"/api/turns/{failed['turn_id']}/retry") for _ in range(2)))
    assert sorted(press.status for press in presses) == [200, 409]
    await bot.settled(1)
    assert platform.texts(platform.dm())[1:] == ["Re: hello"]
    assert (await site.get("/api/overview"))["failed"] == []
    ((answered,),) = bot.rows("SELECT id FROM turns WHERE ending = 'answered'")
    assert (await site.call("POST", f"/api/turns/{answered}/retry")).status == 409


async def test_a_retry_passes_the_access_check_of_today(site, bot, platform, model):
    await site.start()
    model.will(fails(400))
    await platform.say(platform.dm(), "hello")
    await bot.settled(1)
    await bot.stop()
    await site.start(telegram={"deny": [platform.user_id(1)]})
    (failed,) = (await site.get("/api/overview"))["failed"]
    assert "denied" in (await site.call("POST", f"/api/turns/{failed['turn_id']}/retry")).body["error"]
    assert (await site.get("/api/overview"))["failed"] == [failed]


async def test_a_failed_send_goes_again_without_the_model(site, bot, platform, model):
    await site.start()
    model.will("One.\n\nTwo.")
    platform.fail(platform.dm(), *[Fault.BLOCKED] * 4)
    await platform.say(platform.dm(), "hello")
    for _ in range(2):
        await bot.settled(1)
        (failed,) = (await site.get("/api/overview"))["failed"]
        assert "blocked" in failed["reason"]
        assert (await site.call("POST", path := f"/api/turns/{failed['turn_id']}/resend")).status == 200
    await bot.settled(1)
    assert (await site.call("POST", path)).status == 409
    assert (await site.get("/api/overview"))["failed"] == []
    assert (platform.texts(platform.dm()), len(model.requests)) == (["One.", "Two."], 1)


@pytest.mark.usefixtures("unhurried")
async def test_waiting_work_and_its_fate(site, bot, platform, model):
    await site.start()
    model.will(says(asyncio.Event()))
    await platform.say(platform.dm(), "one")
    await until(lambda: model.requests)
    second = await platform.say(platform.dm(), "two")
    await until(lambda: len(bot.rows("SELECT 1 FROM inbox")) == 2)
    overview = await site.get("/api/overview")
    assert [(work["kind"], work["state"]) for work in overview["waiting"]] == [
        ("turn", "running"),
        ("message", "waiting"),
    ]
    assert overview["counts"] == {"messages": 1, "turns": 1, "sends": 0}
    assert "waiting for" in (await site.get("/api/fate", id=second))["fates"][0][0]
    assert await site.get("/api/fate", id="' OR 1 --") == {"fates": []}
    assert [len((await site.get("/api/chats", search=part))["chats"]) for part in ("TELE", "%", "_")] == [1, 0, 0]


async def test_charts_count_endings_latency_and_spend(site, bot):
    await site.start(model={"price_in": 1000}, assistant={"timezone": "Asia/Kolkata"})
    ended = time.time() - 3 * 3600
    for number in range(1, 21):
        bot.rows(
            "INSERT INTO turns (id, conversation, chat, person, mode, persona, state, ending, started_at, finished_at)"
            " VALUES (?, '', '', '', '', '', 'finished', ?, ?, ?)",
            *(str(number), "empty" if number > 17 else "answered", ended - number, ended),
        )
    await site.get("/api/charts")
    await site.post("hello")
    figures = await site.get("/api/charts")
    earlier, latest = [period for period in figures["hours"] if period["endings"]]
    assert earlier["start"] <= ended < earlier["start"] + 3600
    assert (earlier["endings"], earlier["median"], earlier["p95"]) == ({"answered": 17, "empty": 3}, 10, 19)
    assert latest["endings"] == {"answered": 1}
    assert sum(sum(day["endings"].values()) for day in figures["days"]) == 21
    assert [(day["tokens"], day["money"]) for day in figures["spend"] if day["tokens"]] == [(110, 0.1)]
    assert (figures["spend"][-1]["tokens_in"], figures["spend"][-1]["tokens_cached"]) == (100, 0)
