"""The tool `history`."""

import re


async def test_all_of_sixty_lines_are_read_with_their_authors(talk, platform):
    await talk.chat(platform.group(), *(f"line {number}." for number in range(60)))
    read = await talk.history(platform.group())
    assert re.findall(r"\d\d:\d\d.*\] Person2: line (\d+)\.", read) == [str(number) for number in range(60)]
    assert "There is more" not in read


async def test_last_months_quote_is_found_past_new_with_its_reply(talk, bot, platform, model):
    dm = platform.dm()
    model.will("That is 40 more than last year.")
    for text in ("The plumber quoted 480 euros", "What a month", "/new"):
        await talk.say(dm, text)
    bot.rows("UPDATE transcript SET at = at - 30 * 86400")
    found = (await talk.history(dm, query="What did the plumber quote last month?")).splitlines()
    assert found[1].endswith("User: The plumber quoted 480 euros")
    assert found[2].endswith("your reply] You: That is 40 more than last year.")
    assert await talk.history(dm, query="plumber", hours=24) == "No messages found."
    assert await talk.history(platform.dm(2), query="plumber") == "No messages found."
    assert await talk.history(platform.group(), query="plumber") == "No messages found."
