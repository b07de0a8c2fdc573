"""Sorts an endpoint's errors, by one table, into what the person is told and what in the request is to blame."""

import re
from collections.abc import Container
from enum import StrEnum
from typing import NamedTuple

from bridge.common.secrets import redact, storable
from turnreply import Failure


class Culprit(StrEnum):
    """What in a request makes a provider refuse it."""

    TOKENS = "tokens"
    BYTES = "bytes"
    PARAMETER = "parameter"
    EFFORT = "effort"  # reasoning, which is on by default, cannot go together with tools
    STATE = "state"  # reasoning and signatures of earlier turns
    CALLS = "calls"  # of earlier turns
    PICTURE = "picture"
    TOOL = "tool"  # one tool's schema
    TOOLS = "tools"  # any tool at all
    BAD_CALL = "bad_call"  # the provider found fault with a call that the model wrote
    UNKNOWN = "unknown"


class ModelError(Exception):
    """The text is for the admin. People get the notice that belongs to `failure`."""

    def __init__(
        self,
        failure: Failure,
        detail: str,
        *,
        after: float | None = None,
        timed_out: bool = False,
        culprit: Culprit | None = None,
        window: int | None = None,
    ) -> None:
        self.detail = " ".join(storable(redact(detail)).split())
        super().__init__(self.detail[:300])
        self.failure, self.after, self.timed_out = failure, after, timed_out
        self.culprit = culprit  # None if no smaller request would do better
        self.window = window  # the limit on tokens, if the error states it

    @property
    def passing(self) -> bool:
        return self.failure in (Failure.UNAVAILABLE, Failure.RATE_LIMITED)


class _Row(NamedTuple):
    statuses: Container[int]  # an error in a stream that gives no status has 200
    wording: str
    failure: Failure
    culprit: Culprit | None = None


_ANY = range(1000)
_NOT = r"(?:not|n't|cannot) "

# The first row that matches decides. Wordings come before bare statuses, on which providers do not agree.
_TABLE = (
    # First, since its body quotes whatever the model wrote.
    _Row(_ANY, r"tool_use_failed|error parsing tool call", Failure.REJECTED, Culprit.BAD_CALL),
    _Row((401, 402), "", Failure.CREDENTIALS),
    _Row(
        _ANY,
        r"insufficient[ _](quota|credit|balance)|credit balance|api[ _]key[ _](not valid|invalid|expired)"
        r"|authentication_error|permission_error|billing_error|model_not_found|not_found_error|is not found for api"
        r"|not a valid model|invalid model|model not exist",
        Failure.CREDENTIALS,
    ),
    # One request is larger than a whole minute's allowance, so waiting cannot help.
    _Row(_ANY, r"request too large.{0,200}tokens per min", Failure.OVERFLOW, Culprit.TOKENS),
    _Row((429,), "", Failure.RATE_LIMITED),
    _Row((200,), r"rate[ _]limit|resource_exhausted", Failure.RATE_LIMITED),
    _Row(
        _ANY,
        r"context[ _](length|size|window|limit)|maximum (context|prompt length)|(prompt|input) (is )?too long"
        r"|too many (input )?tokens|exceeds the maximum number of tokens|reduce the length|exceeded model token limit"
        r"|token count.{0,30}exceeds|tokens_limit_reached|max_prompt_tokens|range of input length",
        Failure.OVERFLOW,
        Culprit.TOKENS,
    ),
    _Row((413,), "", Failure.OVERFLOW, Culprit.BYTES),
    _Row(
        _ANY,
        r"request_too_large|(entity|payload|body) (is )?too large|payload size exceeds",
        Failure.OVERFLOW,
        Culprit.BYTES,
    ),
    _Row(
        _ANY,
        r"content_filter|content_policy|content management policy|content exists risk|data_inspection_failed"
        r"|(prompt|input) was flagged",
        Failure.FILTERED,
    ),
    _Row(_ANY, r"tools with reasoning_effort", Failure.REJECTED, Culprit.EFFORT),
    _Row(_ANY, rf"{_NOT}support.{{0,30}}tool_choice", Failure.REJECTED, Culprit.PARAMETER),
    _Row(
        _ANY,
        rf"{_NOT}support (tools|tool (use|call)|function)|that support tool use|tool choice requires"
        r"|tools param requires|(tools|tool use|tool calling|function calling)\W* (is|are) not (supported|enabled)",
        Failure.REJECTED,
        Culprit.TOOLS,
    ),
    _Row(
        _ANY,
        rf"({_NOT}|that )support (image|vision|multimodal)|image input.{{0,20}} not (supported|enabled)"
        r"|image_url is only supported|unknown variant .image_url|not a multimodal model|required for image input",
        Failure.REJECTED,
        Culprit.PICTURE,
    ),
    _Row(
        _ANY,
        r"invalid .?signature.? in .?thinking|thought.signature|encrypted.content|of type .reasoning. was provided",
        Failure.REJECTED,
        Culprit.STATE,
    ),
    _Row(_ANY, r"no tool (output|call) found|tool_use. ids were found without", Failure.REJECTED, Culprit.CALLS),
    _Row(_ANY, r"invalid schema for function|schema conversion failed", Failure.REJECTED, Culprit.TOOL),
    _Row((400,), r"could not parse the json body|\.role. does not support", Failure.REJECTED),
    _Row((200,), r"invalid_request_error", Failure.REJECTED, Culprit.UNKNOWN),
    _Row((404,), "", Failure.CREDENTIALS, Culprit.UNKNOWN),  # a router's way to say that no provider takes this
    _Row((403, *range(300, 400)), "", Failure.CREDENTIALS),
    _Row((408, 409, 425), "", Failure.UNAVAILABLE),
    _Row(range(400, 500), "", Failure.REJECTED, Culprit.UNKNOWN),
    _Row((500,), "", Failure.UNAVAILABLE, Culprit.UNKNOWN),  # local servers answer so when a chat template fails
    _Row(_ANY, "", Failure.UNAVAILABLE),
)
_STATED_WINDOW = (
    r"(?:maximum (?:context|prompt) length (?:is|of)|token limit:|exceeds the limit of|\): limit|tokens >|\"n_ctx\":"
    r"|tokens allowed|context size|max size:) ?\(?(\d{3,8})\b"
)


def refusal(status: int, body: str, retry_after: str = "") -> ModelError:
    text = " ".join(body.lower().split())
    row = next((row for row in _TABLE if status in row.statuses and re.search(row.wording, text)), _TABLE[-1])
    stated = re.search(_STATED_WINDOW, text) if row.culprit is Culprit.TOKENS else None
    return ModelError(
        row.failure,
        f"HTTP {status}: {body}",
        after=float(retry_after) if retry_after.isdecimal() else None,
        culprit=row.culprit,
        window=int(stated[1]) if stated else None,
    )
