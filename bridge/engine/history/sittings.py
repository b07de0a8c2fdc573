"""Where a history's sittings begin, and which exchanges belong to none that is still going on. Pure."""

import math
from collections.abc import Sequence

from bridge.llm.messages import Message, Role, Text, TextKind

PAUSE_SECONDS = 30 * 60  # ends a sitting; few providers keep a cached prompt for longer
KEPT_EXCHANGES = 3
PRESENT_FOR = 10  # exchanges in a group; whoever had none of them has left


def own_words(message: Message) -> Text | None:
    """What an exchange answers, with its author and time."""
    if message.role is Role.USER:
        for part in message.parts:
            if part.type == "text" and part.kind is TextKind.SAID:
                return part
    return None


def sitting_start(messages: Sequence[Message], latest: float, people: set[str] | None = None) -> int:
    """Of the sitting that a message at `latest` continues. With `people`, anyone else's exchange also ends one."""
    start = len(messages)
    for index in reversed(range(start)):
        if said := own_words(messages[index]):
            at = -math.inf if said.at is None else said.at
            if latest - at >= PAUSE_SECONDS or (people and said.author not in people):
                break
            start, latest = index, at
    return start


def before_latest(messages: Sequence[Message]) -> int:
    """How many messages come before the exchanges that always stay."""
    openings = [index for index, message in enumerate(messages) if own_words(message)]
    return openings[-KEPT_EXCHANGES] if len(openings) > KEPT_EXCHANGES else 0


def before_those_present(messages: Sequence[Message]) -> int:
    """A busy channel never pauses, but people leave it. How many messages come before the others' sittings."""
    openings = [(index, said) for index, message in enumerate(messages) if (said := own_words(message))]
    if len(openings) <= PRESENT_FOR:
        return 0
    last_seen = {said.author: said.at or 0 for _, said in reversed(openings[-PRESENT_FOR:])}
    start = openings[-PRESENT_FOR][0]
    for index, said in reversed(openings[:-PRESENT_FOR]):
        if said.author in last_seen and last_seen[said.author] - (said.at or 0) < PAUSE_SECONDS:
            start, last_seen[said.author] = index, said.at or 0
    return start
