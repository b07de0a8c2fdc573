"""What the model is told: the system prompt, and the user message that opens a turn."""

from collections.abc import Sequence

from bridge.agent.messages import clip
from bridge.storage.inbox import Request
from bridge.turns.turn import Turn
from channels.messages import Incoming

DEFAULT_INSTRUCTIONS = "You are a helpful assistant. Answer in the language that you are addressed in."
CHAT_STYLE = "This is a chat app, so be brief and natural. You may use Markdown."
GROUP = "This is a group chat. Each message starts with its author's name. Do not start yours with a name."
QUOTE_CHARACTERS = 1500
LINE_CHARACTERS = 500


def system_prompt(turn: Turn, briefings: Sequence[str]) -> str:
    lines = [turn.profile.instructions or DEFAULT_INSTRUCTIONS]
    if turn.profile.mode == "chat":
        lines.append(CHAT_STYLE)
    if not turn.record.private:
        lines.append(GROUP)
    return "\n".join([*lines, *filter(None, briefings)])


def opening_text(requests: Sequence[Request], *, has_history: bool) -> str:
    parts = []
    if overheard := [clip(described(request.event), LINE_CHARACTERS) for request in requests if request.overheard]:
        parts.append("\n".join(["[Said in the chat just before, not to you]", *overheard, "[End]"]))
    for event in (request.event for request in requests if not request.overheard):
        quote = event.quote
        # Slack gives a thread's first message as the quote of every reply in it.
        if quote and quote.text and not (has_history and quote.id == event.thread_root):
            author = "you" if quote.from_me else _name(quote.author)
            parts.append(f"[In reply to {author}: {_indented(clip(quote.text, QUOTE_CHARACTERS))}]")
        parts.append(described(event))
    return "\n\n".join(parts)


def described(event: Incoming) -> str:
    return attributed(None if event.private else event.sender.name, with_file_names(event))


def attributed(author: str | None, text: str) -> str:
    return text if author is None else f"{_name(author)}: {_indented(text)}"


def with_file_names(event: Incoming) -> str:
    return "\n".join([event.text, *(f"[{file.kind}: {_name(file.name)}]" for file in event.attachments)]).strip()


def _name(name: str) -> str:
    return " ".join(name.split())[:80] or "someone"


def _indented(text: str) -> str:
    """Later lines are indented, so that none can pass for another person's message."""
    return text.replace("\n", "\n  ")
