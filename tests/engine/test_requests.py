"""What each provider is sent, judged by its real address. Nothing is dialled."""

import re

import pytest

from bridge.config.schema import Model
from bridge.llm.endpoint import Endpoint
from bridge.llm.formats.schemas import accepted_schema
from bridge.llm.messages import Message, Reasoning, Role, Text, ToolCall, result, user
from bridge.llm.request import ModelRequest, ToolSpec
from bridge.llm.response import Response

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
GOOGLE, AZURE = "https://generativelanguage.googleapis.com/v1beta", "https://x.openai.azure.com/openai/deployments/d"
LONG_ID = "functions.look:" + "0" * 60
ROUND = [user("go"), Message(Role.ASSISTANT, (ToolCall(LONG_ID, "look", "{}"),)), result(LONG_ID, "seen")]


def endpoint(base_url, name="m", **more):
    return Endpoint("default", Model(base_url=base_url, name=name, **more))


async def body(base_url, name="m", messages=ROUND, **more):
    request = ModelRequest("system", messages, [ToolSpec("look", "", {})])
    return await endpoint(base_url, name, **more).body(request, Response())


@pytest.mark.parametrize(
    ("base_url", "more", "path"),
    [
        (OPENAI, {}, "/responses"),
        (OPENAI, {"parameters": {"max_tokens": 9, "temperature": 1}}, "/responses"),
        (OPENAI, {"parameters": {"frequency_penalty": 1}}, "/chat/completions"),
        (OPENAI, {"name": "gpt-4o-search-preview"}, "/chat/completions"),
        (OPENAI, {"api": "chat"}, "/chat/completions"),
        (ANTHROPIC, {}, "/v1/messages"),
        (f"{ANTHROPIC}/v1/", {}, "messages"),
        (f"{ANTHROPIC}/v1", {"parameters": {"reasoning_effort": "low"}}, "/chat/completions"),
        (GOOGLE, {"name": "models/m"}, "/models/m:streamGenerateContent?alt=sse"),
        (f"{GOOGLE}/openai", {}, "/chat/completions"),
        ("https://notapi.openai.com.example/v1", {}, "/chat/completions"),
    ],
)
def test_the_format_follows_from_the_address(base_url, more, path):
    assert str(endpoint(base_url, **more).format.url()) == base_url + path


def test_a_query_stays_at_the_end():
    assert str(endpoint(f"{AZURE}?api-version=1").format.url()) == f"{AZURE}/chat/completions?api-version=1"


async def test_parameters_written_for_chat_completions_are_renamed():
    parameters = {"max_completion_tokens": 9, "reasoning_effort": "low", "reasoning": {"summary": "auto"}}
    sent = await body(OPENAI, "gpt-4o", parameters=parameters)
    assert (sent["max_output_tokens"], sent["reasoning"]) == (9, {"summary": "auto", "effort": "low"})
    assert not sent.keys() & {"max_completion_tokens", "reasoning_effort", "include"}
    sent = await body(ANTHROPIC, parameters={"max_completion_tokens": 9, "stop": "END", "temperature": 1.5})
    assert (sent["max_tokens"], sent["stop_sequences"], sent["temperature"]) == (9, ["END"], 1)
    sent = await body(GOOGLE, parameters={"max_tokens": 9, "generationConfig": {"topK": 3}})
    assert sent["generationConfig"] == {"maxOutputTokens": 9, "topK": 3}


@pytest.mark.parametrize(("base_url", "pattern"), [("https://api.mistral.ai/v1", "[a-zA-Z0-9]{9}"), (AZURE, ".{1,40}")])
async def test_another_provider_s_ids_are_made_acceptable(base_url, pattern):
    messages = (await body(base_url, messages=ROUND * 2))["messages"]
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert [message["tool_call_id"] for message in messages if message["role"] == "tool"] == ids
    assert len(set(ids)) == 2
    assert all(re.fullmatch(pattern, call_id) for call_id in ids)


@pytest.mark.parametrize(
    ("base_url", "name", "stand_in"),
    [
        (f"{GOOGLE}/openai", "gemini-3-pro", "'thought_signature': 'skip_"),
        ("https://openrouter.ai/api/v1", "google/gemini-3-pro", "'data': 'skip_"),
        ("https://api.moonshot.ai/v1", "m", "'reasoning_content': ' '"),
        ("https://api.deepseek.com", "m", "'reasoning_content': ''"),
    ],
)
async def test_a_call_by_another_model_gets_the_stand_in_that_a_provider_needs(base_url, name, stand_in):
    assert stand_in in str(await body(base_url, name))
    assert stand_in not in str(await body("https://api.example/v1"))


@pytest.mark.parametrize(
    ("base_url", "field", "returned"),
    [
        ("https://api.cerebras.ai/v1", "reasoning", {"content": "Hi", "reasoning": "plan"}),
        ("https://api.groq.com/openai/v1", "reasoning", {"content": "Hi"}),
        (
            "https://api.mistral.ai/v1",
            "content",
            {
                "content": [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "plan"}]},
                    {"type": "text", "text": "Hi"},
                ]
            },
        ),
    ],
)
async def test_reasoning_goes_back_as_it_came_where_that_is_taken(base_url, field, returned):
    thought = Reasoning("plan", state=endpoint(base_url).format.as_state({"field": field}))
    messages = [user("go"), Message(Role.ASSISTANT, (thought, Text("Hi"))), user("more")]
    assert (await body(base_url, messages=messages))["messages"][2] == {"role": "assistant"} | returned
    assert "plan" not in str(await body(base_url, "another", messages))


def test_a_schema_gets_the_form_that_every_provider_accepts():
    named = {"properties": {"items": {"type": ["array", "null"]}, "kind": {"const": "a"}}}
    schema = {"$defs": {"A": named}, "oneOf": [{"$ref": "#/$defs/A"}, {"properties": {"kind": {"const": "b"}}}]}
    accepted = accepted_schema(schema)
    assert accepted.keys() == {"$defs", "type", "properties"}
    assert accepted["properties"] == {
        "items": {"type": ["array", "null"], "items": {}},
        "kind": {"anyOf": [{"const": "a"}, {"const": "b"}]},
    }
    assert "items" not in named["properties"]["items"]
    assert accepted_schema({"properties": ["a"]}) == {"properties": ["a"]}
