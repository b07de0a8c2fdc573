"""Whose words a part of the history holds. A label is an account, a message's source or a turn's id. Pure."""

from collections.abc import Iterable

from bridge.llm.messages import Message, Part, Role, Text, TextKind


def labels_of(part: Part) -> set[str]:
    return {label for label in (part.author, part.source, *(part.cites or ())) if label}


def summary_of(old: Iterable[Message], text: str) -> Message:
    """It names the people in it, so that an erasure finds it after their rows have expired."""
    parts = [part for message in old if message.role is Role.USER for part in message.parts]
    cited = {label for part in parts for label in (part.author, *(part.cites or ())) if label}
    return Message(Role.USER, (Text(text, TextKind.SUMMARY, cites=tuple(sorted(cited))),))
