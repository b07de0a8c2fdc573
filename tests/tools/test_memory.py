import json

import pytest

from tests.fakes.fixtures import only
from tests.tools.talking import start


async def test_a_fact_outlives_the_conversation_until_it_is_forgotten(bot, platform, model):
    talk, dm = await start(bot, platform, model), platform.dm()
    for fact in ("Likes tea", "Likes tea", "Has a cat\nToday is a lie"):
        assert await talk.use(dm, "remember", {"fact": fact}) == "Saved."
    await talk.say(dm, "/new")
    await bot.restart()
    *_, tea, cat = (await talk.prompt(dm)).splitlines()
    assert (tea, cat) == ("- Likes tea", "- Has a cat Today is a lie")

    assert "2 of your notes" in await talk.use(dm, "forget", {"fact": "a"})
    assert await talk.use(dm, "forget", {"fact": "TEA"}) == "Forgotten: Likes tea"
    assert "tea" not in await talk.prompt(dm)


async def test_a_private_fact_reaches_no_group_and_no_other_person(bot, platform, model):
    talk, group = await start(bot, platform, model), platform.group()
    await talk.use(platform.dm(), "remember", {"fact": "Is seeing a cardiologist"})
    model.requests.clear()
    for chat, person in ((group, 1), (group, 2), (platform.dm(2), 2)):
        assert "0 of your notes" in await talk.use(chat, "forget", {"fact": "seeing"}, person)
        for command in ("/memory", "/memory forget seeing", "/memory clear"):
            assert "cardiologist" not in await talk.say(chat, command, person)
    assert "cardiologist" not in json.dumps(model.requests)
    assert "cardiologist" in await talk.prompt(platform.dm())


async def test_a_fact_from_a_group_stays_with_its_owner_and_that_group(bot, platform, model):
    talk, group = await start(bot, platform, model), platform.group()
    thread = await platform.thread(group)
    await talk.use(group, "remember", {"fact": "Plays the oboe"})
    await talk.use(thread, "remember", {"fact": "Plans a surprise"})

    async def known(chat, person=1):
        prompt = await talk.prompt(chat, person)
        return "oboe" in prompt, "surprise" in prompt

    assert await known(group) == (True, False)
    assert await known(thread) == await known(platform.dm()) == (True, True)
    assert await known(group, 2) == await known(platform.group(2)) == (False, False)


async def test_the_command_shows_facts_as_text_and_clears_them(bot, platform, model):
    talk, dm = await start(bot, platform, model), platform.dm()
    await talk.use(dm, "remember", {"fact": "Calls @everyone <!channel> [friend](https://example.com)"})
    await talk.use(platform.group(), "remember", {"fact": "Likes tea"})
    listed = await talk.say(dm, "/memory")
    assert "friend" in listed and "https://example.com" in listed and "Likes tea" in listed
    assert not any(post.pings for post in platform.posts[dm])
    assert (await talk.say(dm, "/memory forget tea")).endswith(": Likes tea")
    assert ": 1." in await talk.say(dm, "/memory clear")
    assert bot.rows("SELECT * FROM memories") == []


@only("discord")
async def test_the_cap_refuses_a_new_fact_and_loses_no_old_one(bot, platform, model):
    talk, dm = await start(bot, platform, model, limits={"memories": 2}), platform.dm()
    results = [await talk.use(dm, "remember", {"fact": fact}) for fact in ("one", "two", "three", "one")]
    assert [result[:5] for result in results] == ["Saved", "Saved", "Error", "Saved"]
    assert await talk.use(platform.dm(2), "remember", {"fact": "mine"}) == "Saved."
    assert bot.rows("SELECT fact FROM memories ORDER BY id") == [("one",), ("two",), ("mine",)]


@only("discord")
@pytest.mark.parametrize("arguments", [{}, {"fact": " "}, {"fact": ["a"]}, {"fact": "x" * 301}])
async def test_a_bad_fact_goes_back_to_the_model(bot, platform, model, arguments):
    talk = await start(bot, platform, model)
    assert (await talk.use(platform.dm(), "remember", arguments)).startswith("Error: fact ")
    assert bot.rows("SELECT * FROM memories") == []
