"""Providers' errors, as recorded and as their users quote them, against the one table."""

import json
from pathlib import Path

import pytest

from bridge.llm.failures import refusal
from bridge.llm.formats.base import refusal_in_stream

RECORDINGS = Path(__file__).resolve().parents[3] / "shared" / "conformance" / "models"

TOO_LONG = [
    (400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens.", 131072),
    (400, "Invalid request: Your request exceeded model token limit: 262144", 262144),
    (400, "prompt token count of 135000 exceeds the limit of 128000", 128000),
    (
        429,
        "Request too large for gpt-4o in o on tokens per min (TPM): Limit 30000, Requested 31538",
        30000,
    ),
    (413, "Request too large for model `m` in organization `o` on tokens per minute (TPM): Limit 6000, Req", 6000),
    (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", 8192),
    (400, "prompt is too long: 210000 tokens > 200000 maximum", 200000),
    (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 1048576),
    (400, '{"message":"the request exceeds the available context size","n_prompt_tokens":5000,"n_ctx":4096}', 4096),
    (500, "the input length exceeds the context length", None),
]
OTHERS = [
    (413, "<html>413 Request Entity Too Large</html>", "overflow", "bytes"),
    (413, "", "overflow", "bytes"),
    (400, "Request payload size exceeds the limit: 20971520 bytes.", "overflow", "bytes"),
    (404, "No endpoints found that support image input", "rejected", "picture"),
    (500, "image input is not supported - hint: you may need to provide the mmproj", "rejected", "picture"),
    (404, "No endpoints found that support tool use.", "rejected", "tools"),
    (400, "Function calling is not enabled for models/gemma-3-27b-it", "rejected", "tools"),
    (400, "`tools` is not supported with this model", "rejected", "tools"),
    (500, "tools param requires --jinja flag", "rejected", "tools"),
    (400, "gemma:2b does not support tools", "rejected", "tools"),
    (400, "this model does not support tool_choice", "rejected", "parameter"),
    (400, "Function tools with reasoning_effort are not supported for gpt-5.6", "rejected", "effort"),
    (400, '{"code": "tool_use_failed", "failed_generation": "the context window"}', "rejected", "bad_call"),
    (429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000", "rate_limited", None),
    (429, "Too many tokens, please wait before trying again.", "rate_limited", None),
    (429, "insufficient_quota", "credentials", None),
    (400, "API key not valid. Please pass a valid API key.", "credentials", None),
    (200, '{"type": "overloaded_error"}', "unavailable", None),
    (200, '{"type": "rate_limit_error"}', "rate_limited", None),
    (422, "no", "rejected", "unknown"),
    (503, "no", "unavailable", None),
]
RECORDED = {  # by a part of the file's name
    "effort_xhigh": ("rejected", "unknown"),
    "model_name_suggestion": ("credentials", None),
    "tool_regular_error": ("credentials", None),
    "tool_use_failed": ("rejected", "bad_call"),
    "o1_mini_system_role": ("rejected", None),
    "openrouter_errors_raised": ("rate_limited", None),
    "openrouter_stream_error": ("rejected", "unknown"),
    "rejects_interleaved_function_calls": ("rejected", "calls"),
    "responses_model_http_error": ("rejected", "unknown"),
    "thinking_with_modified_history": ("rejected", "state"),
}


@pytest.mark.parametrize(("status", "body", "window"), TOO_LONG)
def test_too_many_tokens_and_the_limit_that_is_stated(status, body, window):
    error = refusal(status, body)
    assert (error.failure, error.culprit, error.window) == ("overflow", "tokens", window)


@pytest.mark.parametrize(("status", "body", "failure", "culprit"), OTHERS)
def test_other_wordings(status, body, failure, culprit):
    error = refusal(status, body)
    assert (error.failure, error.culprit, error.window) == (failure, culprit, None)


def errors_in(exchange):
    if exchange["status"] != 200:
        yield refusal(exchange["status"], exchange["body"])
        return
    for line in exchange["body"].splitlines():
        if line.startswith("data: {") and '"error"' in line and (error := json.loads(line[5:]).get("error")):
            yield refusal_in_stream(error)


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not beside the project")
def test_every_recorded_error():
    met = set()
    for path in RECORDINGS.glob("*/*.json"):
        for error in (error for each in json.loads(path.read_bytes())["exchanges"] for error in errors_in(each)):
            (key,) = (key for key in RECORDED if key in path.name)
            assert (error.failure, error.culprit) == RECORDED[key], path.name
            met.add(key)
    assert met == RECORDED.keys()
