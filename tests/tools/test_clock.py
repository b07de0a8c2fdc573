import re
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.fakes.fixtures import only
from tests.tools.talking import start

pytestmark = only("discord")


async def test_each_person_has_a_zone_in_which_the_model_is_told_the_time(bot, platform, model):
    async def told_zone(chat):
        await talk.say(chat, "hello")
        return re.match(r"\[\w+ \d{4}-\d\d-\d\d \d\d:\d\d (.*)\]\n", model.requests[-1]["messages"][1]["content"])[1]

    talk, dm = await start(bot, platform, model, assistant={"timezone": "Asia/Tokyo"}), platform.dm()
    assert "Asia/Tokyo" in await talk.say(dm, "/timezone")
    assert "America/New_York" in await talk.say(dm, "/timezone new york")
    for unknown in ("Mars/Olympus", "GMT+3", "../UTC"):
        assert "do not know" in await talk.say(dm, f"/timezone {unknown}")
    assert await told_zone(dm) == "America/New_York"
    assert await told_zone(platform.dm(2)) == "Asia/Tokyo"
    assert "Asia/Tokyo" in await talk.say(dm, "/timezone default")
    assert await told_zone(dm) == "Asia/Tokyo"


async def test_a_repeating_reminder_follows_the_zone_and_a_single_one_stays(bot, platform, model):
    talk, dm = await start(bot, platform, model), platform.dm()
    far = datetime.now().year + 2, (datetime.now().month + 5) % 12 + 1
    await talk.say(dm, "/timezone Asia/Kolkata")
    assert "09:00 (Asia/Kolkata)" in await talk.use(dm, "remind", {"text": "a", "cron": f"0 9 1 {far[1]} *"})
    await talk.use(dm, "remind", {"text": "b", "at": f"{far[0]}-12-31 09:00"})
    await talk.say(dm, "/timezone Asia/Tokyo")
    moments = bot.rows("SELECT due_at FROM reminders ORDER BY text")
    assert [f"{datetime.fromtimestamp(due, ZoneInfo('Asia/Tokyo')):%H:%M}" for (due,) in moments] == ["09:00", "12:30"]
