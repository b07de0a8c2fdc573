"""Claude refuses its own reasoning once anything before it has changed: the prompt, the tools or a message."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from pydantic_core import to_json

from bridge.llm.messages import Part, Reasoning, repaired
from bridge.llm.request import Files, ModelRequest


def without_stale_reasoning(
    request: ModelRequest, files: Files, state_of: Callable[[Part], object]
) -> tuple[ModelRequest, str]:
    """Also returns a digest of the whole request, to be kept as "prefix" in the state of the reasoning that follows."""
    digest, messages = hashlib.blake2b(to_json([request.system, request.tools]), digest_size=8), []
    for message in repaired(request.messages):
        thoughts = [part for part in message.parts if isinstance(part, Reasoning) and state_of(part) is not None]
        if thoughts and (thoughts[0].state or {}).get("prefix") != digest.hexdigest():
            message = replace(message, parts=tuple(part for part in message.parts if not isinstance(part, Reasoning)))
            thoughts = []
        calls = [(call.id, call.name, call.arguments) for call in message.calls]
        shown = [(file.id, file.id in files) for file in message.files]
        digest.update(to_json([message.role, message.text, calls, shown, len(thoughts)]))
        messages.append(message)
    return replace(request, messages=messages), digest.hexdigest()
