"""OpenAI's Chat Completions, which most other servers speak too."""

import json
from itertools import groupby
from typing import Any, TypedDict

from msgspec.json import Decoder
from yarl import URL

from bridge.config.schema import Model
from bridge.llm.formats.base import CACHE_MARK, EventParser, Json, WireFormat, openai_usage, refusal_in_stream
from bridge.llm.formats.call_ids import with_ids_like
from bridge.llm.formats.chat_dialect import dialect_of
from bridge.llm.formats.schemas import accepted_schema
from bridge.llm.messages import Message, Reasoning, Role, ToolCall, repaired
from bridge.llm.request import Files, ModelRequest, Picture, user_content, with_pictures_apart
from bridge.llm.response import GrowingCall, GrowingThought, Response, whole

NO_REPLY = "…"  # between a tool's result and the next user message, which Mistral refuses side by side
UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call by another model
_JOINED_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}  # these come in pieces


class ChatFormat(WireFormat):
    name = "chat"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._dialect = dialect_of(self.base.host or "", model.name)

    def url(self) -> URL:
        return self.below_base("chat/completions")

    def parser(self, into: Response) -> EventParser:
        return ChatParser(self, into)

    def body(self, request: ModelRequest, files: Files, parameters: Json) -> Json:
        body = {"model": self.model.name, "stream": True, "stream_options": {"include_usage": True}} | parameters
        body["messages"] = self._entries(request, files)
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": name, "description": about, "parameters": accepted_schema(schema)},
                }
                for name, about, schema in request.tools
            ]
            if not request.may_call:
                body["tool_choice"] = "none"
        return body

    def _entries(self, request: ModelRequest, files: Files) -> list[Json]:
        entries: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
        dialect, messages = self._dialect, with_pictures_apart(repaired(request.messages), files)
        if dialect.call_id:
            messages = with_ids_like(dialect.call_id, messages)
        for role, group in groupby(messages, lambda message: message.role):
            if role is not Role.USER:
                entries += map(self._entry, group)
                continue
            if entries and entries[-1]["role"] == "tool":
                entries.append({"role": "assistant", "content": NO_REPLY})
            # As one, since some chat templates insist that roles alternate.
            content = [piece for message in group for piece in user_content(message, files)]
            entries.append({"role": "user", "content": _content(content)})
        if dialect.no_reasoning is not None:
            for entry in entries:
                if entry["role"] == "assistant" and (request.tools or "tool_calls" in entry):
                    entry.setdefault("reasoning_content", dialect.no_reasoning)
        if dialect.needs_cache_marks and "cache_control" not in request.omitted:
            for entry in entries[: bool(request.system)] + entries[::-1][: request.cache_marks]:
                entry["content"] = _cached(entry["content"])
        return entries

    def _entry(self, message: Message) -> Json:
        entry: Json = {"role": message.role.value, "content": message.text}
        if len(message.parts) == 1 and message.parts[0].type == "text":
            return entry
        if message.role is Role.TOOL:
            entry["tool_call_id"] = message.call_id
        for part in message.parts:
            if isinstance(part, ToolCall):
                call = {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": part.arguments}}
                entry.setdefault("tool_calls", []).append(call | (self.state_of(part) or {}))
            elif isinstance(part, Reasoning) and (part.state or message.calls) and not self._dialect.refuses_reasoning:
                self._add_reasoning(entry, part)
        for first in entry.get("tool_calls", ())[:1]:
            if self._dialect.signs_calls:
                first.setdefault("extra_content", {"google": {"thought_signature": UNSIGNED}})
            elif self._dialect.signs_details:
                detail = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "index": 0}
                entry.setdefault("reasoning_details", [detail | {"id": first["id"], "data": UNSIGNED}])
        return entry

    def _add_reasoning(self, entry: Json, reasoning: Reasoning) -> None:
        """In the field that it came in."""
        kept = self.state_of(reasoning) if reasoning.state else {}  # an imported history has no state
        if kept is None:
            return
        if details := kept.get("details"):
            entry["reasoning_details"] = details
        if (field := kept.get("field", "reasoning_content")) == "content":
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning.text}]}
            entry["content"] = [thinking, *_parts(entry["content"])]
        elif field == "reasoning_content" or (field and not details):
            entry[field] = reasoning.text


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] * bool(content) if isinstance(content, str) else content


def _cached(content: str | list[Json]) -> str | list[Json]:
    parts = _parts(content)
    texts = [part for part in parts if part["type"] == "text"]  # only these may carry the mark
    if texts:
        texts[-1] |= CACHE_MARK
    return parts or content


def _content(pieces: list[str | Picture]) -> str | list[Json]:
    texts = [piece for piece in pieces if isinstance(piece, str)]
    if len(texts) == len(pieces):
        return "\n\n".join(texts)
    return [
        {"type": "text", "text": piece}
        if isinstance(piece, str)
        else {"type": "image_url", "image_url": {"url": piece.url}}
        for piece in pieces
    ]


class _Choice(TypedDict, total=False):
    delta: Any
    message: Any
    finish_reason: Any
    error: Any


class _Event(TypedDict, total=False):
    choices: list[_Choice] | None
    usage: Any
    error: Any


class ChatParser(EventParser):
    decoder = Decoder(list[_Event])

    def __init__(self, wire_format: WireFormat, into: Response) -> None:
        super().__init__(wire_format, into)
        self._call_at: dict[Any, GrowingCall] = {}
        self._thought: GrowingThought | None = None
        self._kept: Json = {"field": ""}
        self._closing_usage = False  # some servers give running figures with every delta

    def add(self, event: Json) -> None:
        into = self.into
        if usage := event.get("usage"):
            into.usage = openai_usage(usage, "prompt", "completion") or into.usage
            self._closing_usage = not any("delta" in choice for choice in event.get("choices") or ())
        if error := event.get("error"):
            raise refusal_in_stream(error)
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        if error := choice.get("error"):
            raise refusal_in_stream(error)
        delta = choice.get("delta") or choice.get("message") or {}
        if text := delta.get("content") or delta.get("refusal"):
            if not isinstance(text, str):
                text = self._text_of(text)
            into.pieces.append(text)
            into.size += len(text) or 1
        if len(delta) > 1 or not text:  # most events hold text alone
            self._add_rest(delta)
        if finish := choice.get("finish_reason"):
            into.finish = whole(finish[:40])

    def said_done(self) -> None:
        """Snowflake gives no finish reason. A proxy may close a cut stream with `[DONE]`, but has no usage for it."""
        if self._closing_usage and not self.into.finish:
            self.into.finish = "stop"

    def _add_rest(self, delta: Json) -> None:
        if thought := delta.get("reasoning_content"):
            self._think("reasoning_content", thought)
        elif thought := delta.get("reasoning"):
            self._think("reasoning", thought)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail, counted=bool(thought))
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)

    def _text_of(self, parts: list[Json]) -> str:
        """Mistral's content is a list, with the reasoning in it."""
        for part in parts:
            for thought in part.get("thinking") or ():
                self._think("content", thought if isinstance(thought, str) else thought.get("text") or "")
        return "".join(part["text"] for part in parts if part["type"] == "text")

    def _think(self, field: str, text: Any) -> None:
        self._thought = self._thought or self.into.open_thought(self.as_state(self._kept))
        self._kept["field"] = self._kept["field"] or field
        self._thought.pieces.append(text := str(text))
        self.into.size += len(text)

    def _add_detail(self, detail: Json, *, counted: bool) -> None:
        details, key = self._kept.setdefault("details", []), _JOINED_DETAILS.get(detail.get("type", ""))
        text = detail.get(key) or "" if key else ""
        self._think("", "" if counted else text)
        last = details[-1] if details else {}
        same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if key and same and not (text and last.get("signature")):
            last |= {name: value for name, value in detail.items() if value} | {key: (last.get(key) or "") + text}
        else:
            details.append(detail)

    def _add_fragment(self, fragment: Json) -> None:
        call, call_id = self._call_at.get(fragment.get("index")), str(fragment.get("id") or "")
        function = fragment.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        # Some servers give every call the same index, or none.
        if call is None or (function.get("name") and _is_another(call, call_id, arguments)):
            call = self._call_at[fragment.get("index")] = self.into.open_call()
        call.id = call.id or call_id
        call.name = call.name or str(function.get("name") or "")
        call.arguments += arguments
        if "extra_content" in fragment:
            call.state = self.as_state({"extra_content": fragment["extra_content"]})  # Gemini's signature
        self.into.size += len(arguments) + 1


def _is_another(call: GrowingCall, call_id: str, arguments: str) -> bool:
    """Whether a fragment that names a tool opens a new call. Some servers repeat the name in every fragment."""
    if call.id:
        return call_id not in ("", call.id)
    return call.arguments.endswith("}") and arguments.startswith("{")


FORMAT = ChatFormat
