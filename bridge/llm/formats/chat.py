"""OpenAI's Chat Completions, which most other servers speak too."""

import json
from itertools import groupby
from typing import Any

from yarl import URL

from bridge.llm.formats.base import EventParser, Json, WireFormat, count, refusal_in_stream
from bridge.llm.messages import Message, Reasoning, Role, ToolCall, repaired
from bridge.llm.request import Files, ModelRequest, Picture, user_content
from bridge.llm.response import GrowingCall, GrowingThought, Response, TokenUsage, whole


class ChatFormat(WireFormat):
    name = "chat"

    def url(self) -> URL:
        return self.below_base("chat/completions")

    def parser(self, into: Response) -> EventParser:
        return ChatParser(self, into)

    def body(self, request: ModelRequest, files: Files, parameters: Json) -> Json:
        body = {"model": self.model.name, "stream": True, "stream_options": {"include_usage": True}} | parameters
        body["messages"] = self._entries(request, files)
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool._asdict()} for tool in request.tools]
            if not request.may_call:
                body["tool_choice"] = "none"
        return body

    def _entries(self, request: ModelRequest, files: Files) -> list[Json]:
        entries: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
        for role, group in groupby(repaired(request.messages), lambda message: message.role):
            if role is Role.USER:  # as one, since some chat templates insist that roles alternate
                content = [piece for message in group for piece in user_content(message, files)]
                entries.append({"role": "user", "content": _content(content)})
            else:
                entries += map(self._entry, group)
        return entries

    def _entry(self, message: Message) -> Json:
        entry: Json = {"role": message.role.value, "content": message.text}
        if message.role is Role.TOOL:
            entry["tool_call_id"] = message.call_id
        for part in message.parts:
            if isinstance(part, ToolCall):
                call = {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": part.arguments}}
                entry.setdefault("tool_calls", []).append(call | (self.state_of(part) or {}))
            elif isinstance(part, Reasoning) and (part.state is None or self.state_of(part) is not None):
                entry["reasoning_content"] = part.text
        return entry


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


class ChatParser(EventParser):
    def __init__(self, wire_format: WireFormat, into: Response) -> None:
        super().__init__(wire_format, into)
        self._call_at: dict[Any, GrowingCall] = {}
        self._thought: GrowingThought | None = None

    def add(self, event: Json) -> None:
        into = self.into
        if usage := event.get("usage"):
            into.usage = _usage(usage) or into.usage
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
                text = "".join(part["text"] for part in text if part["type"] == "text")
            into.pieces.append(text)
            into.size += len(text) or 1
        if thought := delta.get("reasoning_content"):
            self._thought = self._thought or into.open_thought(self.as_state({}))
            self._thought.pieces.append(str(thought))
        if thought := thought or delta.get("reasoning"):
            into.size += len(thought)
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        if finish := choice.get("finish_reason"):
            into.finish = whole(finish[:40])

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


def _usage(figures: Json) -> TokenUsage | None:
    if not (prompt := count(figures, "prompt_tokens")):
        return None
    # xAI and Gemini count reasoning only in the total.
    written = max(count(figures, "completion_tokens"), count(figures, "total_tokens") - prompt)
    return TokenUsage(prompt, written, count(figures, "prompt_tokens_details", "cached_tokens"))


FORMAT = ChatFormat
