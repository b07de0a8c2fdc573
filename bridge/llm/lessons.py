"""What refusals have taught about one model. All of it lapses, since it may be wrong, or mended."""

import time
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from bridge.llm.failures import Culprit

OMISSION_SECONDS = 600
WINDOW_SECONDS = 3600
SUSPICION_SECONDS = 24 * 3600
MOST_KEPT = 2000
SMALLEST_WINDOW = 2048  # tokens; the least that servers have by default
OF_ONE_CHAT = (Culprit.STATE, Culprit.CALLS, Culprit.PICTURE)

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Omission(NamedTuple):
    """Something to leave out of a request."""

    culprit: Culprit
    name: str = ""  # a parameter's or a tool's, or a picture's id


class Lapsing(Generic[Key, Value]):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._entries: dict[Key, tuple[float, Value]] = {}  # oldest first

    def __bool__(self) -> bool:
        return bool(self._entries)

    def get(self, key: Key) -> Value | None:
        entry = self._entries.get(key)
        return entry[1] if entry and time.monotonic() < entry[0] + self.seconds else None

    def put(self, key: Key, value: Value) -> None:
        self._entries.pop(key, None)
        self._entries[key] = time.monotonic(), value
        if len(self._entries) > MOST_KEPT:
            del self._entries[next(iter(self._entries))]


class Lessons:
    def __init__(self) -> None:
        # A chat of None stands for all of them.
        self.omissions = Lapsing[tuple[str | None, Omission], Culprit](OMISSION_SECONDS)  # each with the reason
        self.suspects = Lapsing[tuple[str | None, Omission], bool](SUSPICION_SECONDS)  # tried first at a refusal
        self.windows = Lapsing[str | None, int](WINDOW_SECONDS)
        self.unsummarised = Lapsing[str, bool](OMISSION_SECONDS)  # chats whose summary has just failed

    def learn(self, chat: str, omission: Omission, reason: Culprit) -> None:
        self.omissions.put(key := _key(chat, omission), reason)
        if not self.suspects.get(key):
            self.suspects.put(key, True)

    def omitted_of(self, chat: str, candidates: list[Omission]) -> dict[Omission, Culprit]:
        return {omission: reason for omission in candidates if (reason := self.omissions.get(_key(chat, omission)))}

    def suspects_of(self, chat: str, candidates: list[Omission]) -> list[Omission]:
        return [omission for omission in candidates if self.suspects.get(_key(chat, omission))]


def _key(chat: str, omission: Omission) -> tuple[str | None, Omission]:
    return (chat if omission.culprit in OF_ONE_CHAT else None), omission
