"""Odd streams, failures and time limits, over the wire."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.llm.endpoint import Endpoint
from bridge.llm.events import EventStream
from bridge.llm.formats.base import EventParser
from bridge.llm.slots import FairSlots
from chatbridge_testkit.model import Reply, calls, event, fails, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import NO_RETRIES, Person, is_notice, tool
from tests.fakes.fixtures import only

discord = only("discord")
HELLO, END, DONE = event({"content": "Hello"}), event({}, "stop"), b"data: [DONE]\n\n"
USAGE = b'data: {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}\n\n'
WHOLE = {"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}


class Pause(asyncio.Event):
    """Long enough for what came before it to be read on its own."""

    async def wait(self):
        await asyncio.sleep(0.002)


def apart(*pieces):
    return Reply(raw=[part for piece in pieces for part in (piece, Pause())])


def fragment(name=None, arguments=None, **more):
    return event({"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]})


def spare(model, **more):
    """The config for a fallback. It is the same server, asked for another model."""
    return {"model": {"fallbacks": ["spare"]}, "models": {"spare": model.settings() | {"name": "spare"}}} | more


def asked(model):
    return [body["model"] for body in model.requests]


STREAMS = {
    "bytes": apart(*(bytes([byte]) for byte in HELLO), END),
    "crlf": apart((HELLO + END + DONE).replace(b"\n", b"\r\n")),
    "comments": apart(b": ping\n\nevent: message\nid: 1\ndata:\n\ndata:    \r\n" + HELLO + b": ping\n\n" + END + DONE),
    "no space": apart(HELLO.replace(b"data: ", b"data:") + END),
    "no last newline": apart(HELLO + END.strip()),
    "more after done": apart(HELLO + END + DONE + b'data: {"cost": 1}\n\n' + DONE),
    "no choices": apart(b'data: {"choices": []}\n\ndata: {"choices": [{"delta": null}]}\n\n', HELLO, END),
    "typed parts": apart(event({"content": [{"type": "thinking"}, {"type": "text", "text": "Hello"}]}), END),
    "not streamed": apart(*json.dumps(WHOLE, indent=1).encode().partition(b"Hello")),
    "left open": Reply(raw=[HELLO + END + DONE, asyncio.Event()]),
    "no finish reason": apart(HELLO, USAGE + DONE),
    "several data lines": apart(b'data: {"choices": [{"delta":\n', b'data: {"content": "Hello"}}]}\n\n', END),
    "odd finish reason": apart(HELLO, event({}, "eos\ud83d")),
}


@discord
@pytest.mark.parametrize("name", STREAMS)
async def test_an_odd_stream_is_read(bot, ada, model, name):
    await bot.start()
    model.will(STREAMS[name])
    assert (await ada.ask("go"), len(model.requests)) == (["Hello"], 1)


@discord
async def test_an_emoji_survives_being_split_in_text_and_in_arguments(bot, ada, model):
    saving, runs = tool("save")
    bot.tools.append(saving)
    await bot.start()
    utf8 = 'data: {"choices": [{"delta": {"content": "é"}}]}\n\n'.encode()
    cut = utf8.index("é".encode()) + 1
    model.will(
        apart(fragment("save", '{"a": "\ud83d', id="x"), fragment(None, '\ude00"}'), END),
        apart(event({"content": "\ud83d"}), event({"content": "\ude00"}), utf8[:cut], utf8[cut:], END),
    )
    assert (await ada.ask("go"), runs) == (["😀é"], [{"a": "😀"}])


@discord
@pytest.mark.parametrize(
    "keys",
    [
        ({"index": 0}, {"index": 1}),
        ({"index": 0, "id": "same"}, {"index": 1, "id": "same"}),
        ({"index": 0, "id": "a"}, {"index": 0, "id": "b"}),
        ({"id": "a"}, {"id": "b\ud83d"}),
        ({}, {}),
    ],
)
async def test_calls_are_told_apart_without_proper_ids(bot, ada, model, keys):
    saving, runs = tool("save")
    bot.tools.append(saving)
    await bot.start()
    model.will(apart(fragment("save", '{"n": 1}', **keys[0]), fragment("save", {"n": 2}, **keys[1]), END), "Done")
    assert (await ada.ask("go"), runs) == (["Done"], [{"n": 1}, {"n": 2}])
    assert len({call["id"] for call in model.requests[1]["messages"][2]["tool_calls"]} - {""}) == 2


@given(
    st.lists(st.text(), max_size=6), st.integers(0, 200), st.sampled_from([None, 1]), st.sampled_from(["\n", "\r\n"])
)
@pytest.mark.slow
def test_events_do_not_depend_on_their_lines_or_on_where_the_body_is_cut(texts, cut, indent, newline):
    sent, stream = [{"a": [{"text": text}, {}]} for text in texts], EventStream(EventParser.decoder)
    lines = ("".join(f"data: {line}\n" for line in json.dumps(each, indent=indent).split("\n")) for each in sent)
    body = "\n".join(lines).replace("\n", newline).encode()
    assert stream.feed(body[:cut]) + stream.feed(body[cut:]) + stream.close() == sent


@discord
async def test_one_connection_serves_turn_after_turn(bot, ada, model):
    await bot.start()
    for _ in range(6):
        model.will(apart(HELLO + END + DONE))
        await ada.ask("go")
    assert len(model.connections) < 6


FAILURES = [
    (fails(500), "unavailable"),
    (fails(429), "rate_limited"),
    (fails(429, "insufficient_quota"), "credentials"),
    (fails(401), "credentials"),
    (fails(404, "model_not_found"), "credentials"),
    (fails(400), "rejected"),
    (fails(400, "content_filter"), "filtered"),
    (says(finish="content_filter"), "filtered"),
    (says(finish=None), "unavailable"),
    (apart(DONE), "unavailable"),
    (apart(USAGE), "unavailable"),
    (apart(b"<html>Welcome</html>"), "unavailable"),
    (apart(b"data: {broken\n\n"), "unavailable"),
    (apart(b'data: {"error": "scripted"}\n\n'), "unavailable"),
    (apart(b'data: {"error": {"code": "429"}}\n\n'), "rate_limited"),
    (apart(b'data: {"choices": [{"error": {"code": 402}, "finish_reason": "error"}]}\n\n'), "credentials"),
    (Reply(calls=[("save", {})] * 65), "rejected"),
]


@discord
@pytest.mark.parametrize(("reply", "failure"), FAILURES)
async def test_each_failure_has_its_notice_and_the_next_turn_works(bot, ada, model, reply, failure):
    await bot.start(limits=NO_RETRIES)
    model.will(reply)
    (notice,) = await ada.ask("go")
    assert is_notice(notice, f"failed_{failure}")
    assert "scripted" not in notice
    assert await ada.ask("next") == ["Re: next"]


@discord
async def test_a_passing_failure_is_retried_and_its_text_is_dropped(bot, ada, model):
    await bot.start()
    model.will(says("False start", finish=None), fails(503), "Hello")
    assert await ada.ask("go") == ["Hello"]


@discord
@pytest.mark.parametrize("reply", [fails(401), fails(400), fails(429, headers={"Retry-After": "600"})])
async def test_what_cannot_pass_in_time_is_not_retried(bot, ada, model, reply):
    await bot.start()
    model.will(reply)
    await ada.ask("go")
    assert (len(model.requests), len(ada.seen)) == (1, 1)


@discord
async def test_a_failed_model_cools_off_but_is_tried_when_it_is_the_last(bot, ada, model):
    await bot.start(**spare(model, limits=NO_RETRIES))
    model.will(fails(500), "one", "two", fails(500), "three", "four")
    assert [await ada.ask("go") for _ in range(4)] == [["one"], ["two"], ["three"], ["four"]]
    assert asked(model) == ["scripted", "spare", "spare", "spare", "scripted", "scripted"]


@discord
async def test_the_first_model_is_preferred_again_after_its_cool_off(bot, ada, model, monkeypatch):
    monkeypatch.setattr("bridge.llm.models.COOL_OFF", 0)
    await bot.start(**spare(model))
    model.will(fails(401))
    await ada.ask("one")
    await ada.ask("two")
    assert asked(model) == ["scripted", "spare", "scripted"]


@discord
@pytest.mark.parametrize(
    ("limit", "start"), [("first_token_seconds", []), ("stall_seconds", [HELLO]), ("turn_seconds", [])]
)
async def test_each_time_limit_ends_a_stream_that_only_keeps_alive(bot, ada, model, limit, start):
    await bot.start(limits=NO_RETRIES | {limit: 0.2})
    model.will(apart(*start, *[b": ping\n\n"] * 50_000))
    *text, notice = await ada.ask("go")
    assert text == ["Hello"] * len(start)
    assert is_notice(notice, "timed_out")
    await until(lambda: not model.in_flight)


@discord
@pytest.mark.slow
async def test_a_model_that_sent_nothing_gets_one_shorter_wait(bot, ada, model, monkeypatch):
    waits, stream = [], Endpoint.stream

    def watched(endpoint, http, body, limits, *more):
        waits.append(limits.first_token_seconds)
        return stream(endpoint, http, body, limits, *more)

    monkeypatch.setattr(Endpoint, "stream", watched)
    await bot.start(limits={"first_token_seconds": 1.5, "retry_seconds": 1})
    model.respond = lambda body: says(asyncio.Event())
    (notice,) = await ada.ask("go")
    assert is_notice(notice, "timed_out")
    assert waits == [1.5, 1]


@discord
async def test_a_finished_answer_does_not_wait_for_ever_for_its_usage(bot, ada, model, monkeypatch):
    monkeypatch.setattr("bridge.llm.endpoint.USAGE_WAIT", 0.2)
    await bot.start()
    model.will(apart(HELLO, END, *[b": ping\n\n"] * 50_000))
    assert await ada.ask("go") == ["Hello"]


@discord
async def test_a_write_that_the_turn_limit_cuts_off_is_reported(bot, ada, model):
    bot.tools.append(tool("slow", asyncio.Event().wait)[0])
    await bot.start(limits={"turn_seconds": 3})
    model.will(calls("slow"))
    notice, warning = await ada.ask("go")
    assert is_notice(notice, "timed_out")
    assert is_notice(warning, "tools_unknown")


@discord
async def test_a_call_waits_for_a_slot_and_a_stopped_turn_frees_its_own(bot, ada, platform, model):
    bob = Person(bot, platform, 2)
    await bot.start(limits={"model_calls": 1})
    await ada.begin(model, "first")
    await bob.say("second")
    await until(lambda: platform.typing[bob.chat])
    assert len(model.requests) == 1
    await ada.ask("/stop")
    assert bob.seen == ["Re: second"]


async def test_waiting_chats_take_turns_at_the_slots():
    slots, order = FairSlots(lambda: 1), []

    async def call(chat):
        async with slots.hold(chat):
            order.append(chat)

    async with slots.hold("holder"):
        tasks = [asyncio.create_task(call(chat)) for chat in "xyaaabbc"]
        await asyncio.sleep(0)
        tasks[1].cancel()  # while it waits
    tasks[0].cancel()  # once it has been given the slot
    await asyncio.wait(tasks)
    assert "".join(order) == "abcaba"


@discord
async def test_what_came_just_before_the_connection_broke_is_kept(bot, ada, model):
    class Slow(asyncio.Event):
        async def wait(self):
            await asyncio.sleep(0.1)

    class Broken(asyncio.Event):
        async def wait(self):
            await asyncio.sleep(0.02)
            for connection in model.connections:
                connection.transport.close()

    await bot.start(limits=NO_RETRIES)
    model.will(
        Reply(raw=[HELLO, Slow(), event({"content": " you"}), Pause(), event({"content": " two"}), END, Broken()])
    )
    assert await ada.ask("go") == ["Hello you two"]
