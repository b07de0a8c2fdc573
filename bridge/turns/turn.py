"""One live turn, and the memory that it shares with the others in its conversation."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from pydantic_core import to_json

from bridge.agent.messages import Message, PartialToolUse, exchanges
from bridge.agent.models import Caller
from bridge.agent.progress import Progress
from bridge.config.settings import Profile
from bridge.storage import snapshots, turns
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Statement
from bridge.storage.inbox import Request
from bridge.storage.snapshots import Snapshot
from channels.messages import Incoming

CHECKPOINT = TypeAdapter(Progress)


@dataclass
class Memory:
    """A change is made here and its statement is written with no await in between, so the two keep one order."""

    snapshot: Snapshot
    compacting: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def messages(self) -> list[Message]:
        return self.snapshot.messages

    def rewrite(self, messages: list[Message]) -> Statement:
        return self.replace(Snapshot(self.snapshot.conversation_id, messages, self.snapshot.turn_index))

    def join(self, turn_id: str, exchange: Sequence[Message], partial: PartialToolUse | None) -> Statement:
        """A turn that joins a second time, after a commit that failed, replaces its first exchange."""
        old = self.snapshot
        messages, index = old.messages, old.turn_index + 1
        if any(message.get("turn") == turn_id for message in messages):
            messages, index = self.without(turn_id), old.turn_index
        return self.replace(Snapshot(old.conversation_id, [*messages, *exchange], index, partial))

    def without(self, turn_id: str) -> list[Message]:
        return [message for group in exchanges(self.messages) if group[0].get("turn") != turn_id for message in group]

    def replace(self, snapshot: Snapshot) -> Statement:
        self.snapshot = snapshot
        return snapshots.save(snapshot)


@dataclass(eq=False)
class Turn:
    id: str
    record: ChatRecord
    profile: Profile
    requests: list[Request]  # overheard lines first
    memory: Memory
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
        return time.time() - self.requests[-1].received_at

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

    def checkpoint(self, **more: str) -> Statement:
        saved = CHECKPOINT.dump_json(self.progress).decode() if self.progress.messages and not self.extended else None
        return turns.change(self.id, checkpoint=saved, steps=self.steps, crashes=self.crashes, **more)

    @property
    def steps(self) -> str:
        return to_json(self.caller.steps).decode()
