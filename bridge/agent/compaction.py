"""Replaces old exchanges with a summary, written by an internal run."""

import logging

from bridge.agent.failures import ModelError
from bridge.agent.messages import BYTES_PER_TOKEN, Message, clip, estimate_tokens, exchanges
from bridge.agent.models import Caller, Models
from bridge.agent.progress import Progress
from bridge.agent.run import Run
from turnreply import Ending, Failure, strip_reasoning

log = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Summarise this conversation for an assistant that must continue it. Keep names, facts, preferences, decisions,"
    " results of tools and open questions, and who said what. Write at most 300 words, in its own language."
)
HEADING = "[Summary of the earlier conversation]\n"
SMALLEST_PIECE = 500  # characters
LONGEST_SUMMARY = 4000
PASSING = (Failure.UNAVAILABLE, Failure.RATE_LIMITED, Failure.CREDENTIALS)


async def compact(
    models: Models, caller: Caller, history: list[Message], keep_tokens: int
) -> tuple[int, Message] | None:
    """How many leading messages to drop and the summary that stands in for them, or None if nothing is gained.

    Raises `ModelError` while the model is out of reach, which is no reason to forget anything.
    """
    groups, kept = exchanges(history), 0
    while groups and (kept := kept + estimate_tokens(groups[-1])) <= keep_tokens:
        groups.pop()
    old = [message for group in groups for message in group]
    if not old or (len(old) == 1 and (old[0]["content"] or "").startswith(HEADING)):
        return None
    summary: Message = {"role": "user", "content": HEADING + await _summarise(models, caller, old)}
    return (len(old), summary) if estimate_tokens([summary]) < estimate_tokens(old) else None


async def _summarise(models: Models, caller: Caller, old: list[Message]) -> str:
    """Folds the text in, piece by piece. An overflow halves the piece, since the window may be smaller than set."""
    piece = models.first(caller.model).context_tokens * BYTES_PER_TOKEN * 3 // 4
    rest, summary = "\n".join(map(_line, old)), ""
    while rest:
        text = f"{HEADING}{summary}\n\n{rest[:piece]}" if summary else rest[:piece]
        outcome = await Run(models, caller, INSTRUCTIONS, Progress([{"role": "user", "content": text}])).execute()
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
    calls = [f" [calls {call['function']['name']}]" for call in message.get("tool_calls", ())]
    files = [f" [attached {file['name']}]" for file in message.get("files", ())]
    text = clip(message["content"] or "", 1000 if message["role"] == "tool" else 8000)
    return f"{message['role']}: {text}{''.join(calls + files)}"
