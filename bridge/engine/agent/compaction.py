"""Replaces old exchanges with a summary, written by an internal run."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from bridge.engine.agent.progress import Progress
from bridge.engine.agent.run import Run
from bridge.engine.history.labels import summary_of
from bridge.engine.history.portable import SUMMARY_HEADING
from bridge.llm.messages import (
    BYTES_PER_TOKEN,
    Message,
    Role,
    clip,
    estimate_tokens,
    exchanges,
    repaired,
    user,
    with_notices_apart,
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


async def compact(
    models: Models,
    caller: Caller,
    history: list[Message],
    keep_tokens: int,
    shown: Callable[[list[Message]], list[Message]],
) -> tuple[int, Message] | None:
    """How many leading messages to drop and the summary that stands in for them, or None if there is none to be had."""
    failed = models.first(caller.model).lessons.unsummarised
    groups, kept = exchanges(history), 0
    while groups and (kept := kept + estimate_text_tokens(groups[-1])) <= keep_tokens:
        groups.pop()
    old = [message for group in groups for message in group]
    if not old or (len(old) == 1 and old[0].is_summary) or failed.get(caller.chat):
        return None
    if (text := await _summarise(models, caller, shown(old))) is None:
        failed.put(caller.chat, True)  # or every turn would pay for it again
        return None
    summary = summary_of(old, SUMMARY_HEADING + text)
    told = next((message.told for message in reversed(old) if message.told), None)
    summary = replace(summary, parts=tuple(replace(part, at=time.time()) for part in summary.parts), told=told)
    return (len(old), summary) if estimate_tokens([summary]) < estimate_text_tokens(old) else None


def estimate_text_tokens(messages: list[Message]) -> int:
    """Without files, which can be given up by themselves."""
    return estimate_tokens(messages) - sum(file.tokens for message in messages for file in message.files)


async def _summarise(models: Models, caller: Caller, old: list[Message]) -> str | None:
    """Folds the text in, piece by piece. An overflow halves the piece, since the window may be smaller than set."""
    piece = models.window(caller) * BYTES_PER_TOKEN * 3 // 4
    rest, summary = "\n".join(map(_line, repaired(with_notices_apart(old)))), ""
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
        else:
            log.warning("Could not summarise the conversation: %s", outcome.failure or outcome.ending)
            return None
    return summary


def _line(message: Message) -> str:
    calls = [f" [calls {call.name}]" for call in message.calls]
    files = [f" [attached {file.name}]" for file in message.files]
    text = clip(message.text, 1000 if message.role is Role.TOOL else 8000)
    return f"{message.role}: {text}{''.join(calls + files)}"
