"""A plain turn's trips to the database, which set most of its cost."""

from collections import Counter

from tests.fakes.fixtures import only


@only("telegram")
async def test_a_plain_turn_takes_no_more_commits_and_reads(bot, ada, monkeypatch):
    await bot.start(telegram={"pace": False, "preview": False})
    await ada.ask("first")
    trips, turns = Counter(), []

    def count(name):
        method = getattr(bot.app.db, name)
        monkeypatch.setattr(bot.app.db, name, lambda *statements: trips.update([name]) or method(*statements))

    count("write")
    count("read_all")
    for _ in range(5):
        trips.clear()
        assert await ada.ask("hello") == ["Re: hello"]
        turns.append(trips.copy())
    # The least, since the sweep and other background work can fall into a turn.
    assert 0 < min(turn["write"] for turn in turns) <= 4
    assert 0 < min(turn["read_all"] for turn in turns) <= 4
