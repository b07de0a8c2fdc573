"""One response, assembled from the events of a stream."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from bridge.common.secrets import storable
from bridge.llm.failures import ModelError, refusal
from bridge.llm.messages import PartialToolUse, ToolCall
from bridge.llm.request import FORMAT
from turnreply import Failure

MOST_CHARACTERS = 2_000_000
MOST_CALLS = 64
DONE = b"[DONE]"


@dataclass(slots=True)
class _GrowingCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    state: dict[str, Any] | None = None


class Response:
    """Readable at any moment, for previews and for a turn that is stopped half-way."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.clear()

    @contextmanager
    def watched_by(self, on_change: Callable[[], None]) -> Iterator[None]:
        """Only for a while: a lasting cycle would keep the turn's whole history until a full collection."""
        unwatched, self.on_change = self.on_change, on_change
        try:
            yield
        finally:
            self.on_change = unwatched

    def clear(self) -> None:
        self.parts: list[str] = []
        self.reasoning: list[str] = []
        self.finish: str | None = None
        self.usage: dict[str, Any] = {}
        self.size = 0  # characters of text, reasoning and calls so far
        self._calls: list[_GrowingCall] = []
        self._call_at: dict[Any, _GrowingCall] = {}

    @property
    def text(self) -> str:
        return _whole("".join(self.parts))

    @property
    def calls(self) -> list[ToolCall]:
        return [
            ToolCall(_whole(call.id), _whole(call.name), _whole(call.arguments), state=call.state)
            for call in self._calls
        ]

    @property
    def has_calls(self) -> bool:
        return bool(self._calls)

    @property
    def partial_tool_use(self) -> PartialToolUse | None:
        if not self._calls:
            return None
        call = self.calls[-1]
        return {"id": call.id, "name": call.name, "input": call.arguments}

    def add_lines(self, lines: list[bytes]) -> bool:
        """Take whole lines of a server-sent stream. Returns whether it has said that it is done."""
        payloads = [payload for line in lines if line.startswith(b"data:") and (payload := line[5:].strip())]
        done = DONE in payloads
        self.add_json(b",".join(payloads[: payloads.index(DONE)] if done else payloads))
        return done

    def add_json(self, events: bytes) -> None:
        """Take comma-separated events: parsing them as one array costs a fraction of parsing each."""
        try:
            for event in _parse(b"[" + events + b"]"):
                self._add(event)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise ModelError(Failure.UNAVAILABLE, "the response is not in the OpenAI format") from None

    def _add(self, event: dict[str, Any]) -> None:
        if error := event.get("error"):
            raise _refusal_in_stream(error)
        if usage := event.get("usage"):
            self.usage = dict(usage)
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        if error := choice.get("error"):
            raise _refusal_in_stream(error)
        delta = choice.get("delta") or choice.get("message") or {}
        if text := delta.get("content") or delta.get("refusal"):
            if not isinstance(text, str):
                text = "".join(part["text"] for part in text if part["type"] == "text")
            self.parts.append(text)
            self.size += len(text) or 1
        if thought := delta.get("reasoning_content"):
            self.reasoning.append(str(thought))
        if thought := thought or delta.get("reasoning"):
            self.size += len(thought)
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        if finish := choice.get("finish_reason"):
            self.finish = _whole(finish[:40])

    def _add_fragment(self, fragment: dict[str, Any]) -> None:
        call, call_id = self._call_at.get(fragment.get("index")), str(fragment.get("id") or "")
        function = fragment.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        # Some servers give every call the same index, or none.
        if call is None or (function.get("name") and _is_another(call, call_id, arguments)):
            if len(self._calls) == MOST_CALLS:
                raise ModelError(Failure.REJECTED, f"more than {MOST_CALLS} tool calls in one response")
            call = _GrowingCall()
            self._call_at[fragment.get("index")] = call
            self._calls.append(call)
        call.id = call.id or call_id
        call.name = call.name or str(function.get("name") or "")
        call.arguments += arguments
        if "extra_content" in fragment:
            call.state = {FORMAT: {"extra_content": fragment["extra_content"]}}  # a provider's signature
        self.size += len(arguments) + 1


def _is_another(call: _GrowingCall, call_id: str, arguments: str) -> bool:
    """Whether a fragment that names a tool opens a new call. Some servers repeat the name in every fragment."""
    if call.id:
        return call_id not in ("", call.id)
    return call.arguments.endswith("}") and arguments.startswith("{")


def _refusal_in_stream(error: Any) -> ModelError:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return refusal(int(code) if code.isdecimal() else 200, str(error))


def _parse(source: bytes) -> Any:
    try:
        return from_json(source)
    except ValueError:
        return json.loads(source)  # slower, but takes half of a surrogate pair at the end of a chunk


def _whole(text: str) -> str:
    return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
