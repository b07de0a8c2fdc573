"""What does not fit is given up in order, and the person is told once."""

import json

import pytest

from chatbridge_testkit.model import Reply, event, fails, says
from chatbridge_testkit.platform import File
from tests.engine.helpers import NO_RETRIES, Person, is_notice, remembered
from tests.engine.test_history import is_summary
from tests.engine.test_refusals import picture
from tests.fakes.fixtures import only

pytestmark = only("discord")


def document(name, size):
    return File(f"{name}.txt", "text/plain", (f"{name}-opening " + "the party agrees " * size)[:size].encode())


def sent(model):
    return json.dumps(model.requests[-1])


async def chat(person, turns):
    return [text for number in range(turns) for text in await person.ask(f"fact{number} " + "some words " * 160)]


@pytest.fixture(autouse=True)
def _answers(model):
    model.respond = lambda body: says("GIST" if is_summary(body) else "Fine")


async def test_two_contracts_are_both_seen_and_a_third_costs_the_first(bot, ada, model, phrase):
    await bot.start(model={"context_tokens": 64_000})
    await ada.ask("My name is Ada")
    assert await ada.ask("Read", document("old", 79_000)) == ["Fine"]
    assert await ada.ask("What changed?", document("new", 79_000)) == ["Fine"]
    assert "old-opening" in sent(model)
    assert await ada.ask("And?", document("third", 79_000)) == [phrase("files_unseen", names="old.txt"), "Fine"]
    await bot.restart()
    assert await ada.ask("So?") == ["Fine"]
    assert [word in sent(model) for word in ("Ada", "old-opening", "new-opening")] == [True, False, True]


async def test_a_document_is_cut_before_history_goes(bot, ada, model, phrase):
    model.context_characters = 12_000
    await bot.start()
    await chat(ada, 1)
    remark, _ = await ada.ask("Read", document("long", 30_000))
    kept = model.heard()[-1][1].partition("[File: long.txt]\n")[2].partition("\n[The rest")[0]
    assert remark == phrase("file_cut", name="long.txt", characters=len(kept))
    assert "fact0" in sent(model)


async def test_a_file_that_is_no_longer_stored(bot, ada, phrase):
    await bot.start()
    await ada.ask("Read", document("notes", 100), picture("cat.png"))
    bot.rows("DELETE FROM files")
    assert await ada.ask("Well?") == [phrase("files_gone", names="notes.txt, cat.png"), "Fine"]
    assert await ada.ask("Well?") == ["Fine"]


async def test_a_picture_that_newer_ones_crowd_out_but_not_one_that_has_aged(bot, ada, phrase):
    await bot.start()
    await ada.ask("One", picture("first.png"))
    told = await ada.ask("Ten", *(picture(f"{number}.png") for number in range(10)))
    assert told == [phrase("files_unseen", names="first.png"), "Fine"]
    assert await chat(ada, 6) == ["Fine"] * 6


async def test_each_summary_is_told_once_with_the_files_that_it_takes(bot, ada, model, phrase):
    await bot.start(model={"context_tokens": 5000})
    await ada.ask("Read", document("notes", 100))
    told = await chat(ada, 12)
    assert told.count(phrase("files_gone", names="notes.txt")) == 1
    assert told.count(phrase("history_summarised")) == sum(map(is_summary, model.requests)) > 0


@pytest.mark.parametrize("known_window", [True, False])
@pytest.mark.parametrize("reply", [fails(400, "content_filter"), says(finish="content_filter"), fails(503), says("")])
async def test_a_failed_summary_destroys_nothing(bot, ada, model, phrase, reply, known_window):
    model.respond = lambda body: reply if is_summary(body) else says("Fine")
    model.context_characters = 9000
    await bot.start(limits=NO_RETRIES, model={"context_tokens": 3000 if known_window else None})
    told = await chat(ada, 8)
    assert [text for text in told if text != "Fine"] == [phrase("history_unseen")]
    assert [text.split()[0] for role, text in remembered(bot) if role == "user"] == [f"fact{n}" for n in range(8)]
    assert ("fact0" in sent(model), "fact6" in sent(model)) == (False, True)
    assert sum(map(is_summary, model.requests)) <= 2


@pytest.mark.parametrize("reply", [fails(413), fails(400, "context_length_exceeded")])
async def test_a_request_that_never_fits_costs_no_history(bot, ada, model, reply):
    await bot.start()
    await chat(ada, 4)
    before = remembered(bot)
    model.respond = lambda body: says("GIST") if is_summary(body) else reply
    assert is_notice((await ada.ask("next"))[0], "failed_overflow")
    assert remembered(bot)[:-2] == before


@pytest.mark.parametrize("stated", [True, False])
async def test_only_a_limit_that_the_provider_states_holds_for_other_chats(bot, ada, model, platform, stated):
    await bot.start()
    await chat(ada, 5)
    tpm = fails(429, "Request too large for m on tokens per min (TPM): Limit 3000, Requested 3100")
    model.will(tpm if stated else fails(400, "context_length_exceeded"))
    assert (await ada.ask("next"))[-1] == "Fine"
    await chat(Person(bot, platform, 2), 6)
    assert ("fact0" in sent(model)) != stated


async def test_a_summary_does_not_make_old_news_new(bot, ada, model, phrase):
    answer = model.respond
    model.respond = lambda body: fails(400, "does not support tools") if "tools" in body else answer(body)
    await bot.start(model={"context_tokens": 2048})
    told = await chat(ada, 6)
    assert phrase("history_summarised") in told
    assert told.count(phrase("tools_refused")) == 1


@pytest.mark.parametrize("most", [9000, 10_000, 11_000])
async def test_too_long_in_words_that_no_row_has(bot, ada, model, phrase, most):
    answer = model.respond
    model.respond = lambda body: fails(400, "computer says no") if len(json.dumps(body)) > most else answer(body)
    await bot.start()
    assert set(await chat(ada, 7)) == {"Fine", phrase("history_summarised")}
    assert model.requests[-1]["tools"] == model.requests[0]["tools"]


async def test_a_refusal_of_what_was_said_is_not_taken_for_length(bot, ada, model):
    await bot.start()
    await chat(ada, 5)
    model.respond = lambda body: fails(400, "computer says no") if "rude" in json.dumps(body) else says("Fine")
    assert is_notice((await ada.ask("rude"))[0], "failed_rejected")
    assert not any(map(is_summary, model.requests))


class Server:
    """Counts a token for four characters. As Ollama does, it drops the oldest messages, and then cuts the last."""

    def __init__(self, window, *, counts_cached=True, constant=None):
        self._window, self._counts_cached, self._constant = window, counts_cached, constant
        self._cached = []

    def __call__(self, body):
        system, *messages = [message["content"] for message in body["messages"]]
        whole = len(messages)
        while len(messages) > 1 and len("".join([system, *messages])) // 4 > self._window:
            del messages[0]
        read = fresh = [system, *messages]
        if not self._counts_cached and read[: len(self._cached)] == self._cached:
            fresh = read[len(self._cached) :]
        self._cached = read
        is_cut = len(messages) < whole or len("".join(read)) // 4 > self._window
        usage = {"prompt_tokens": self._constant or min(len("".join(fresh)) // 4, self._window), "completion_tokens": 1}
        text = "Guess" if is_cut else "GIST" if is_summary(body) else "Fine"
        return Reply(raw=[event({"content": text}, "stop"), f"data: {json.dumps({'usage': usage})}\n\n".encode()])


@pytest.mark.parametrize("counts_cached", [True, False])
async def test_a_chat_that_creeps_past_a_silent_limit(bot, ada, model, phrase, caplog, counts_cached):
    model.respond = Server(4096, counts_cached=counts_cached)
    await bot.start()
    told = await chat(ada, 14)
    assert told.count("Guess") <= (0 if counts_cached else 2)
    assert phrase("history_summarised") in told
    assert told[-1] == "Fine"
    assert 3000 < int(caplog.text.partition("reads only about ")[2].split()[0]) <= 4096
    assert "OLLAMA_CONTEXT_LENGTH" in caplog.text


async def test_the_loss_of_one_short_exchange_is_noticed(bot, ada, model):
    model.respond = Server(10**6)
    await bot.start()
    await ada.ask("My name is Ada")
    await chat(ada, 8)
    room = 4 * 4096 - sum(len(message["content"]) for message in model.requests[-1]["messages"])
    await ada.ask("x" * (room - 1600))
    model.respond = Server(4096)
    assert (await ada.ask("y" * 1590))[-1] == "Fine"
    assert any("Ada" in json.dumps(body) for body in model.requests if is_summary(body))


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_long_message_that_is_dropped_whole(bot, ada, model, phrase, restarts):
    model.respond = Server(10**6)
    await bot.start()
    await ada.ask("My name is Ada")
    await ada.ask("Read", document("long", 21_000))
    if restarts:
        await bot.restart()
    model.respond = Server(4096)
    assert await ada.ask("My name?") == [phrase("file_cut", name="long.txt", characters=6144), "Fine"]
    assert "Ada" in sent(model)


async def test_a_first_message_that_is_cut(bot, ada, model, phrase):
    model.respond = Server(4096)
    await bot.start()
    remark, answer = await ada.ask("Read", document("long", 40_000))
    assert (remark[:20], answer) == (phrase("file_cut", name="", characters=0)[:20], "Fine")
    assert await ada.ask("And?") == ["Fine"]
    assert "long-opening" in sent(model)


@pytest.mark.parametrize(
    ("quirk", "most_probes"), [({}, 1), ({"constant": 100}, 0), ({"constant": 4096}, 0), ({"counts_cached": False}, 10)]
)
async def test_odd_figures_are_not_taken_for_a_cut(bot, ada, model, quirk, most_probes):
    model.respond = Server(10**6, **quirk)
    await bot.start()
    assert await chat(ada, 12) == ["Fine"] * 12
    assert len(model.requests) <= 12 + most_probes
    assert not bot.app.models.advice
