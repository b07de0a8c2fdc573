"""One live turn."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from bridge.common.clock import steady_time
from bridge.engine.agent.progress import Progress, encode
from bridge.engine.history.live import History
from bridge.engine.history.snapshots import VERSION
from bridge.engine.settings import Profile
from bridge.llm.models import Caller
from bridge.storage import turns
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Statement
from bridge.storage.inbox import Request
from bridge.storage.states import TurnState
from channels.messages import Incoming


@dataclass(eq=False)
class Turn:
    id: str
    record: ChatRecord
    profile: Profile
    requests: list[Request]  # overheard lines first
    history: History
    caller: Caller
    progress: Progress = field(default_factory=Progress)
    resumed: bool = False
    crashes: int = 0  # that it was running at, since it last made progress
    stopped: bool = False
    live: bool = True
    closing: bool = False  # its ending is decided
    extended: bool = False  # it has taken more messages, and its work is to begin again
    is_shown: Callable[[], bool] = lambda: False  # whether the chat has seen any of its text
    done: asyncio.Event = field(default_factory=asyncio.Event)
    answered: asyncio.Event = field(default_factory=asyncio.Event)  # an approval has its verdict
    deadline: asyncio.Timeout | None = None

    @property
    def asked(self) -> Incoming:
        return self.requests[-1].event

    @property
    def person(self) -> str:
        return self.requests[-1].person

    @property
    def admin(self) -> bool:
        return self.requests[-1].admin

    @property
    def age(self) -> float:
        return max(0, steady_time() - self.requests[-1].received_at)

    def halt(self, *, stale: bool = False) -> bool:
        """Stop the work at once. Returns False if the turn had already ended by itself."""
        if self.closing:
            return False
        self.stopped, self.live = True, self.live and not stale
        self.limit_time(0)
        return True

    @property
    def can_begin_again(self) -> bool:
        """Nothing has been shown or done."""
        return not (self.stopped or self.closing or self.resumed or self.progress.rounds or self.is_shown())

    def extend(self, requests: Sequence[Request]) -> None:
        self.requests += requests
        self.extended = True
        self.limit_time(0)

    def limit_time(self, seconds: float | None) -> None:
        if self.deadline and not self.deadline.expired():
            seconds = 0 if self.stopped or self.extended else seconds
            self.deadline.reschedule(None if seconds is None else asyncio.get_running_loop().time() + seconds)

    def checkpoint(self, state: TurnState | None = None) -> Statement:
        saved = encode(self.progress) if self.progress.messages and not self.extended else None
        return turns.change(self.id, state, checkpoint=saved, version=VERSION, steps=self.steps, crashes=self.crashes)

    @property
    def steps(self) -> str:
        return to_json(self.caller.steps).decode()
