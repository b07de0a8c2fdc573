"""Sorts an endpoint's errors into the kinds that the engine acts on."""

import re

from bridge.common.secrets import redact, storable
from turnreply import Failure

OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum context|prompt is too long|too many tokens|input is too long"
    r"|exceeds the maximum number of tokens|reduce the length",
    re.IGNORECASE,
)
NO_CREDIT = re.compile(r"insufficient_quota|insufficient (credit|balance)|credit balance", re.IGNORECASE)
FILTERED = re.compile(r"content_filter|content_policy|content management policy", re.IGNORECASE)
NO_TOOLS = re.compile(r"not support (tool|function)|support tool use|tool choice requires|tools param requires", re.I)


class ModelError(Exception):
    """The text is for the admin. People get the notice that belongs to `failure`."""

    def __init__(self, failure: Failure, detail: str, *, after: float | None = None, timed_out: bool = False) -> None:
        super().__init__(" ".join(storable(redact(detail)).split())[:300])
        self.failure, self.after, self.timed_out = failure, after, timed_out

    @property
    def passing(self) -> bool:
        return self.failure in (Failure.UNAVAILABLE, Failure.RATE_LIMITED)


class ToolsUnsupported(ModelError):
    pass


def refusal(status: int, body: str, retry_after: str = "") -> ModelError:
    detail = f"HTTP {status}: {body}"
    if status < 429 and NO_TOOLS.search(body):
        return ToolsUnsupported(Failure.REJECTED, detail)
    if status in (401, 402) or NO_CREDIT.search(body):
        failure = Failure.CREDENTIALS
    elif status == 429:
        failure = Failure.RATE_LIMITED
    elif status == 413 or OVERFLOW.search(body):
        failure = Failure.OVERFLOW
    elif FILTERED.search(body):
        failure = Failure.FILTERED
    elif status in (403, 404) or 300 <= status < 400:
        failure = Failure.CREDENTIALS
    elif 400 <= status < 500 and status not in (408, 409, 425):
        failure = Failure.REJECTED
    else:
        failure = Failure.UNAVAILABLE
    return ModelError(failure, detail, after=float(retry_after) if retry_after.isdecimal() else None)
