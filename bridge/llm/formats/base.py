"""What a wire format has to do. Framing, time limits and errors are the endpoint's."""

import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from yarl import URL

from bridge.config.schema import Model
from bridge.llm.failures import ModelError, refusal
from bridge.llm.messages import Part
from bridge.llm.request import Files, ModelRequest
from bridge.llm.response import Response

Json = dict[str, Any]


class WireFormat(ABC):
    name: ClassVar[str]

    def __init__(self, model: Model) -> None:
        self.model, self.base = model, URL(model.base_url or "")
        self._issuer = f"{self.base.host}/{model.name}"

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
        return {self.name: kept, "issuer": self._issuer}

    def state_of(self, part: Part) -> Json | None:
        """What this model left on the part. It would refuse another's signatures."""
        state = part.state
        return state.get(self.name) if state and state.get("issuer", self._issuer) == self._issuer else None


class EventParser(ABC):
    """Builds one response."""

    def __init__(self, wire_format: WireFormat, into: Response) -> None:
        self.into, self.as_state = into, wire_format.as_state
        self.done = False  # the format's last event has come

    @abstractmethod
    def add(self, event: Json) -> None: ...

    def said_done(self) -> None:  # noqa: B027
        """The stream has ended with `[DONE]`, so it was not cut."""


def refusal_in_stream(error: Any, status: int = 200) -> ModelError:
    codes = [str(error.get(key)) for key in ("status_code", "code")] if isinstance(error, dict) else []
    status = next((int(code) for code in codes if len(code) == 3 and code.isdecimal()), status)
    return refusal(status, json.dumps(error, ensure_ascii=False))


def count(figures: Any, *path: str) -> int:
    """A number of tokens, which may be missing, null or nonsense."""
    for key in path:
        figures = figures.get(key) if isinstance(figures, dict) else None
    return int(figures) if isinstance(figures, int | float) and 0 < figures < 1e9 else 0
