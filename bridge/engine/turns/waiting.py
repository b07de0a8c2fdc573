"""The messages in one conversation that wait for a turn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from bridge.storage.inbox import Request
from channels.messages import Incoming

MOST_PER_TURN = 50
GATHER_SECONDS = 1.2  # for the rest of an album, of some forwards, or of a paste that the client split
FOLLOW_SECONDS = 3  # between a person's lines, by the platform's clock, for the later to go on with the earlier


class Waiting:
    """Each person's messages, oldest first."""

    def __init__(self) -> None:
        self._queues: dict[str, list[Request]] = {}

    @property
    def people(self) -> list[str]:
        return list(self._queues)

    @property
    def ids(self) -> list[int]:
        return [request.id for queue in self._queues.values() for request in queue]

    def add(self, request: Request) -> None:
        self._queues.setdefault(request.person, []).append(request)

    def amend(self, request: Request, event: Incoming | None) -> None:
        """Replace or withdraw a message, if it is still waiting."""
        amended, queue = [replace(request, event=event)] if event else [], self._queues.get(request.person, ())
        self._keep(request.person, [new for old in queue for new in (amended if old.id == request.id else [old])])

    def drop(self, people: Iterable[str]) -> None:
        for person in people:
            self._keep(person, [])

    def next_batch(self, person: str, *, one_by_one: bool) -> list[Request]:
        batch: list[Request] = []
        for request in self._queues.get(person, [])[:MOST_PER_TURN]:
            if batch and not same_kind(batch[0], request):
                break
            if batch and one_by_one and not (batch[-1].event.may_continue or belongs_to(batch[-1], request)):
                break
            batch.append(request)
        return batch

    def take(self, batch: list[Request]) -> None:
        self._keep(batch[0].person, self._queues[batch[0].person][len(batch) :])

    def _keep(self, person: str, queue: list[Request]) -> None:
        self._queues[person] = queue
        if not queue:
            del self._queues[person]


def same_kind(first: Request, second: Request) -> bool:
    """Whether one turn can answer both."""
    return (first.event.chat, first.kind) == (second.event.chat, second.kind)


def follows(earlier: Incoming, later: Incoming) -> bool:
    return abs(later.sent_at - earlier.sent_at) <= FOLLOW_SECONDS


def is_burst(requests: Sequence[Request]) -> bool:
    """Whether they are messages in one chat, each of which came quickly after the one before."""
    return all(
        later.kind == "message" and same_kind(earlier, later) and follows(earlier.event, later.event)
        for earlier, later in pairwise(requests)
    )


def belongs_to(comment: Request, request: Request) -> bool:
    """Telegram sends a comment ahead of the forward that it is about, with no sign that more will come."""
    is_soon = request.received_at - comment.received_at <= GATHER_SECONDS
    return bool(request.event.forwards) and is_soon and same_kind(comment, request)
