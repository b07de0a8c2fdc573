"""What a wire format has to do. Framing, time limits and errors are the endpoint's."""

import copy
import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from msgspec.json import Decoder
from yarl import URL

from bridge.config.schema import Model
from bridge.llm.failures import ModelError, refusal
from bridge.llm.messages import Part
from bridge.llm.request import Files, ModelRequest
from bridge.llm.response import Response, TokenUsage

Json = dict[str, Any]

CACHE_MARK: Json = {"cache_control": {"type": "ephemeral"}}  # Claude caches a prompt only up to such a block


class WireFormat(ABC):
    name: ClassVar[str]

    def __init__(self, model: Model) -> None:
        self.model, self.base = model, URL(model.base_url or "")
        self.issuer = f"{self.base.host}/{model.name}"
        self.binds_reasoning = self.name == "anthropic" or "claude" in model.name.lower()  # see binding.py

    @abstractmethod
    def url(self) -> URL: ...

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def body(self, request: ModelRequest, files: Files, parameters: Json) -> Json: ...

    @abstractmethod
    def parser(self, into: Response) -> "EventParser": ...

    def below_base(self, path: str) -> URL:
        return self.base.with_path(f"{self.base.path.rstrip('/')}/{path}").with_query(self.base.query)

    def as_state(self, kept: Json) -> Json:
        """For `Part.state`."""
        return {self.name: kept, "issuer": self.issuer}

    def state_of(self, part: Part) -> Json | None:
        """What this model left on the part. It would refuse another's signatures."""
        state = part.state
        return state.get(self.name) if state and state.get("issuer", self.issuer) == self.issuer else None


class EventParser(ABC):
    """Builds one response."""

    decoder: ClassVar[Decoder[Any]] = Decoder()  # of a list of events. A type spares it the keys that are not read

    def __init__(self, wire_format: WireFormat, into: Response) -> None:
        self.into, self.as_state = into, wire_format.as_state
        self.done = False  # the format's last event has come

    @abstractmethod
    def add(self, event: Json) -> None: ...

    def said_done(self) -> None:  # noqa: B027
        """The stream has ended with `[DONE]`, or the body was one whole value."""


def refusal_in_stream(error: Any, status: int = 200) -> ModelError:
    codes = [str(error.get(key)) for key in ("status_code", "code")] if isinstance(error, dict) else []
    status = next((int(code) for code in codes if len(code) == 3 and code.isdecimal()), status)
    return refusal(status, json.dumps(error, ensure_ascii=False))


def renamed(parameters: Json, names: dict[str, str]) -> Json:
    """Moves Chat Completions' keys to a format's own, where a dot stands for nesting."""
    own = copy.deepcopy({key: value for key, value in parameters.items() if key not in names})
    for key in names.keys() & parameters.keys():
        *path, last = names[key].split(".")
        table = own
        for step in path:
            table = table.setdefault(step, {})
        table.setdefault(last, parameters[key])
    return own


def openai_usage(figures: Any, sent: str, written: str) -> TokenUsage | None:
    """`sent` and `written` begin the names of the figures, which differ between OpenAI's two formats."""
    if not (prompt := count(figures, f"{sent}_tokens")):
        return None
    details = figures.get(f"{sent}_tokens_details")
    cached = count(details, "cached_tokens") or count(figures, "prompt_cache_hit_tokens")
    return TokenUsage(
        prompt,
        # xAI and Gemini count reasoning only in the total.
        max(count(figures, f"{written}_tokens"), count(figures, "total_tokens") - prompt),
        min(prompt, cached or count(figures, "cached_tokens") or count(figures, "num_cached_tokens")),
        count(details, "cache_write_tokens"),
        _cost(figures),
    )


def _cost(figures: Json) -> float | None:
    """OpenRouter's. With the admin's own key for the provider behind it, that provider bills apart."""
    amounts = [figures.get("cost")]
    if figures.get("is_byok"):
        amounts.append((figures.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [amount for amount in amounts if isinstance(amount, int | float) and 0 <= amount < 1e6]
    return sum(known) if len(known) == len(amounts) else None


def count(figures: Any, *path: str) -> int:
    """A number of tokens, which may be missing, null or nonsense."""
    for key in path:
        figures = figures.get(key) if isinstance(figures, dict) else None
    return int(figures) if isinstance(figures, int | float) and 0 < figures < 1e9 else 0
