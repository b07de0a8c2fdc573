"""What has been failing in this process lately. Health reads it, so each cause must be safe to show to anyone."""

import time
from collections import defaultdict
from dataclasses import dataclass

FAILURES = 3  # in a row
CHATS = 3  # that must fail alike, where each failure may be its chat's own
FORGOTTEN_AFTER = 900  # seconds in which a chat has not failed again
DAMAGE_SHOWN = 300


@dataclass
class _Failing:
    since: float
    at: float = 0
    count: int = 0
    cause: str = ""
    may_be_own: bool = False
    excused: bool = False  # another chat has been served meanwhile


class Streak:
    """The failures of one service, by chat. They are an outage only if it serves no other chat either."""

    def __init__(self) -> None:
        self._chats: dict[str, _Failing] = {}

    def failed(self, chat: str, cause: str, *, may_be_own: bool = False) -> None:
        failing = self._chats.setdefault(chat, _Failing(time.monotonic()))
        failing.at, failing.cause, failing.may_be_own = time.monotonic(), cause, may_be_own
        failing.count += 1

    def succeeded(self, chat: str) -> None:
        self._chats.pop(chat, None)
        self._forget()
        for failing in self._chats.values():
            failing.excused, failing.count = True, 0

    def outage(self, least_seconds: float = 0) -> str | None:
        """Its cause, if there is one."""
        self._forget()
        recent = [failing for failing in self._chats.values() if failing.count]  # since the last success
        unexplained = [failing for failing in recent if not (failing.may_be_own or failing.excused)]
        if len(recent) < CHATS and sum(failing.count for failing in unexplained) < FAILURES:
            return None
        if time.monotonic() - min(failing.since for failing in unexplained or recent) < least_seconds:
            return None
        return max(recent, key=lambda failing: failing.at).cause

    def _forget(self) -> None:
        oldest = time.monotonic() - FORGOTTEN_AFTER
        self._chats = {chat: failing for chat, failing in self._chats.items() if failing.at > oldest}


class Vitals:
    def __init__(self) -> None:
        self.model = Streak()
        self.sends: defaultdict[str, Streak] = defaultdict(Streak)  # by platform
        self._damaged_at: dict[str, float] = {}

    def found_damaged(self, what: str) -> None:
        """Turns health bad for a while, which alerts the admins. `what` is a kind of thing, such as "a reminder"."""
        self._damaged_at[what] = time.monotonic()

    def damaged(self) -> list[str]:
        return [what for what, at in self._damaged_at.items() if time.monotonic() < at + DAMAGE_SHOWN]
