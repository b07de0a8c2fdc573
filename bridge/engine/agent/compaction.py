"""Replaces old exchanges with a summary, written by an internal run."""

import logging
from collections.abc import Callable

from bridge.engine.agent.progress import Progress
from bridge.engine.agent.run import Run
from bridge.engine.history.labels import summary_of
from bridge.engine.history.portable import SUMMARY_HEADING
from bridge.llm.failures import ModelError
from bridge.llm.messages import (
    BYTES_PER_TOKEN,
    Message,
    Role,
    clip,
    estimate_tokens,
    exchanges,
    user,
)
from bridge.llm.models import Caller, Models
from turnreply import Ending, Failure, strip_reasoning

log = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Summarise this conversation for an assistant that must continue it. Keep names, facts, preferences, decisions,"
    " results of tools and open questions, and who said what. Write at most 300 words, in its own language."
)
SMALLEST_PIECE = 500  # characters
LONGEST_SUMMARY = 4000
PASSING = (Failure.UNAVAILABLE, Failure.RATE_LIMITED, Failure.CREDENTIALS)


async def compact(
    models: Models,
    caller: Caller,
    history: list[Message],
    keep_tokens: int,
    shown: Callable[[list[Message]], list[Message]],
) -> tuple[int, Message] | None:
    """How many leading messages to drop and the summary that stands in for them, or None if nothing is gained.

    Raises `ModelError` while the model is out of reach, which is no reason to forget anything.
    """
    groups, kept = exchanges(history), 0
    while groups and (kept := kept + estimate_tokens(groups[-1])) <= keep_tokens:
        groups.pop()
    old = [message for group in groups for message in group]
    if not old or (len(old) == 1 and old[0].is_summary):
        return None
    summary = summary_of(old, SUMMARY_HEADING + await _summarise(models, caller, shown(old)))
    return (len(old), summary) if estimate_tokens([summary]) < estimate_tokens(old) else None


async def _summarise(models: Models, caller: Caller, old: list[Message]) -> str:
    """Folds the text in, piece by piece. An overflow halves the piece, since the window may be smaller than set."""
    piece = models.first(caller.model).context_tokens * BYTES_PER_TOKEN * 3 // 4
    rest, summary = "\n".join(map(_line, old)), ""
    while rest:
        text = f"{SUMMARY_HEADING}{summary}\n\n{rest[:piece]}" if summary else rest[:piece]
        outcome = await Run(models, caller, INSTRUCTIONS, Progress([user(text)])).execute()
        if outcome.ending is Ending.ANSWERED:
            rest = rest[piece:]
            summary = clip(
                strip_reasoning(outcome.answer).strip(), min(LONGEST_SUMMARY, max(piece // 2, SMALLEST_PIECE))
            )
        elif outcome.failure is Failure.OVERFLOW and piece > SMALLEST_PIECE:
            piece = min(piece, len(rest) + len(summary)) // 2
        elif outcome.failure in PASSING or outcome.ending is Ending.TIMED_OUT:
            raise ModelError(outcome.failure or Failure.UNAVAILABLE, "no summary", timed_out=not outcome.failure)
        else:
            log.warning("Could not summarise the conversation: %s", outcome.failure or outcome.ending)
            # If the model will never do it, the latest lines stand in, or the history could not shrink at all.
            return f"{summary}\n…{rest[-SMALLEST_PIECE:]}"
    return summary


def _line(message: Message) -> str:
    calls = [f" [calls {call.name}]" for call in message.calls]
    files = [f" [attached {file.name}]" for file in message.files]
    text = clip(message.text, 1000 if message.role is Role.TOOL else 8000)
    return f"{message.role}: {text}{''.join(calls + files)}"
