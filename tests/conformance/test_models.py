"""Traffic that other projects recorded from the providers is served on loopback to the real client and tool loop.

What a response should give is read from it here by other, plainer means than the client's.
"""

import contextlib
import itertools
import json
from dataclasses import replace
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from bridge.config.schema import Limits, Model
from bridge.engine.agent.progress import Progress
from bridge.engine.agent.run import Run
from bridge.llm.endpoint import Endpoint
from bridge.llm.failures import ModelError
from bridge.llm.messages import user
from bridge.llm.models import Caller, Models
from bridge.llm.request import ModelRequest
from bridge.llm.response import Response
from turnreply import Ending

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "conformance" / "models"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recorded traffic is not beside the project")

APIS = {"chat-completions": "chat", "openai-responses": "responses", "anthropic-messages": "anthropic"}
LIMITS = Limits(retry_seconds=0.001)
STATE_KEYS = {"signature", "thoughtSignature", "encrypted_content", "data", "thinking", "phase"}
STATE_KEYS |= {"reasoning", "reasoning_content"}
GEMINI_STAND_IN = ("thoughtSignature", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=")  # the recorder's, not state
RECORDINGS = {
    f"{file.parent.name}/{file.stem}": json.loads(file.read_text("utf-8"))["exchanges"]
    for file in sorted(FOLDER.glob("*/*.json"))
}
EXCHANGES = [(name, index) for name, exchanges in RECORDINGS.items() for index in range(len(exchanges))]


def api_of(name):
    return APIS.get(folder := name.split("/")[0], folder)


def events_of(exchange):
    lines = [line[5:] for line in exchange["body"].splitlines() if line.startswith("data:") and "[DONE]" not in line]
    return list(map(json.loads, lines or [exchange["body"]]))


def tables(value):
    """Every object in a JSON value, in order."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from tables(inner)


def values(value, key):
    return [table[key] for table in tables(value) if table.get(key)]


def typed(value, *types):
    return [table for table in tables(value) if table.get("type") in types]


def objects_in(text):
    while text := text.strip():
        found, end = json.JSONDecoder().raw_decode(text)
        yield found
        text = text[end:]


def read_chat(events):
    deltas = [choice.get("delta") or choice.get("message") or {} for each in events for choice in each["choices"]]
    contents = [delta.get("content") or "" for delta in deltas]
    text = "".join(c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents)
    functions = values(deltas, "function")
    arguments = list(objects_in("".join(values(functions, "arguments"))))
    calls = itertools.zip_longest(values(functions, "name"), arguments, fillvalue={})
    usage = values(events, "usage")[-1:]
    cached = values(usage, "cached_tokens") + values(usage, "num_cached_tokens")
    figures = usage and [usage[0]["prompt_tokens"], usage[0]["total_tokens"], max(cached, default=0)]
    return text, list(calls), figures, values(events, "finish_reason")


def read_responses(events):
    whole = events[-1].get("response", events[-1])
    messages = ["".join(values(item["content"], "text")) for item in typed(whole["output"], "message")]
    calls = [(item["name"], json.loads(item["arguments"])) for item in typed(whole["output"], "function_call")]
    usage = whole["usage"]
    figures = [usage["input_tokens"], usage["total_tokens"], sum(values(usage, "cached_tokens"))]
    return "\n\n".join(messages), calls, figures, values(whole["incomplete_details"], "reason")


def read_anthropic(events):
    blocks = [block for each in events for block in each.get("content") or [each.get("content_block") or {}]]
    text = "".join(block.get("text", "") for block in [*blocks, *typed(events, "text_delta")])
    calls = [(block["name"], block["input"]) for block in blocks if block.get("type") == "tool_use"]
    if calls and (streamed := "".join(values(events, "partial_json"))):
        calls = [(name, found) for (name, _), found in zip(calls, objects_in(streamed), strict=True)]
    usage = {key: value for each in values(events, "usage") for key, value in each.items()}
    prompt = sum(value for key, value in usage.items() if key.endswith("input_tokens"))
    figures = [prompt, prompt + usage["output_tokens"], usage.get("cache_read_input_tokens", 0)]
    return text, calls, figures, values(events, "stop_reason")


def read_gemini(events):
    parts = [part for parts in values(events, "parts") for part in parts]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = [(call["name"], call["args"]) for call in values(parts, "functionCall")]
    usage = events[-1]["usageMetadata"]
    prompt = usage.get("promptTokenCount", 0) + usage.get("toolUsePromptTokenCount", 0)
    figures = [prompt, usage["totalTokenCount"], usage.get("cachedContentTokenCount", 0)] if prompt else []
    return text, calls, figures, values(events, "finishReason") + values(events, "blockReason")


READERS = {"chat": read_chat, "responses": read_responses, "anthropic": read_anthropic, "gemini": read_gemini}
ENDINGS = dict.fromkeys(("length", "max_tokens", "MAX_TOKENS", "max_output_tokens"), "length")
ENDINGS |= dict.fromkeys(("content_filter", "refusal", "MODEL_ARMOR"), "content_filter")


@contextlib.asynccontextmanager
async def replaying(name, index):
    """Serves one exchange, in pieces that split its lines, and then refuses."""
    exchange, asked = RECORDINGS[name][index], []

    async def answer(request):
        asked.append(await request.json())
        if len(asked) > 1:
            return web.Response(status=401)
        response, body = web.StreamResponse(status=exchange["status"]), exchange["body"].encode()
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            for start in range(0, len(body), 997):
                await response.write(body[start : start + 997])
        return response

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    model = (exchange["request"] or {}).get("model") or "recorded"
    settings = Model(base_url=f"http://127.0.0.1:{runner.addresses[0][1]}", name=model, api=api_of(name))
    try:
        async with aiohttp.ClientSession() as http:
            yield Endpoint("default", settings), http, asked
    finally:
        await runner.cleanup()


def has_failed(exchange):
    return exchange["status"] != 200 or bool(values(events_of(exchange), "error"))


@pytest.mark.parametrize(("name", "index"), EXCHANGES)
async def test_a_recording_gives_its_text_calls_usage_and_ending(name, index):
    exchange, response = RECORDINGS[name][index], Response()
    async with replaying(name, index) as (endpoint, http, _):
        with pytest.raises(ModelError, match=r"^HTTP") if has_failed(exchange) else contextlib.nullcontext():
            await endpoint.stream(http, ModelRequest("", [user("go")]), LIMITS, response)
    if has_failed(exchange):
        return
    text, calls, figures, reasons = READERS[api_of(name)](events_of(exchange))
    assert response.text == text
    assert [(call.name, json.loads(call.arguments or "{}")) for call in response.calls] == calls
    usage = response.usage
    assert ([usage.tokens_in, usage.tokens_in + usage.tokens_out, usage.cached] if usage else []) == figures
    ending = response.finish if response.finish in ENDINGS else None
    assert ending == next((ENDINGS[reason] for reason in reasons if reason in ENDINGS), None)


def state_in(request):
    """The recorder's Gemini SDK rewrote signatures in the other base64 alphabet."""
    history = [request.get(key) for key in ("messages", "input", "contents")]
    found = {(key, value) for table in tables(history) for key, value in table.items() if is_state(key, value)}
    found |= {("text", part["text"]) for part in typed(history, "reasoning.text", "reasoning_text", "summary_text")}
    found |= {("id", item["id"]) for item in typed(history, "reasoning", "function_call", "message") if "id" in item}
    alphabet = str.maketrans("-_", "+/")
    return {(key, value.translate(alphabet) if key == "thoughtSignature" else value) for key, value in found}


def is_state(key, value):
    return key in STATE_KEYS and isinstance(value, str) and value


def returned_state(name, index):
    """What the recorded client took from a response into its next request."""
    this, *later = RECORDINGS[name][index:]
    if not (later and this["request"]) or has_failed(this) or has_failed(later[0]):
        return set()
    if typed(later[0]["request"], "compaction"):  # we never ask a provider to summarise
        return set()
    return state_in(later[0]["request"]) - state_in(this["request"]) - {GEMINI_STAND_IN}


@pytest.mark.parametrize(("name", "index"), [exchange for exchange in EXCHANGES if returned_state(*exchange)])
async def test_our_next_request_carries_the_state_that_the_recorded_one_does(name, index):
    async with replaying(name, index) as (endpoint, http, asked):
        models, progress = Models(lambda: LIMITS, http, {"default": endpoint}), Progress([user("go")])
        run = Run(models, Caller("chat", "default"), "system", progress, rounds=2)
        if (outcome := await run.execute()).ending is Ending.ANSWERED:
            *thoughts, text = progress.messages[-1].parts
            progress.messages[-1] = replace(
                progress.messages[-1], parts=(*thoughts, replace(text, text=outcome.answer))
            )
            progress.messages.append(user("more"))
            await run.execute()
    assert returned_state(name, index) <= state_in(asked[1])
