"""Whose words something holds. A label is an account, a message's source or a turn's id. Pure."""

from collections.abc import Iterable

from bridge.llm.messages import Message, Part, Role, Text, TextKind, source_of
from channels.messages import Chat, Incoming, Quote


def labels_of(part: Part) -> set[str]:
    return {label for label in (part.author, part.source, *(part.cites or ())) if label}


def message_labels(chat: Chat, message_id: str) -> list[str]:
    """A forward knows only its original's platform, so a message has a second source without its chat."""
    return [source_of(chat.key, message_id), source_of(chat.platform, message_id)]


def home_of(event: Incoming, quote: Quote) -> Chat:
    return event.chat.parent if quote.id == event.thread_root else event.chat


def quote_labels(event: Incoming, quote: Quote, *, forwarded: bool = False) -> set[str]:
    """With those of all that it forwards."""
    platform, labels = event.chat.platform, set(quote.stands_for)
    if quote.author_id and not quote.from_me:
        labels.add(f"{platform}:{quote.author_id}")
    if quote.id:
        labels.add(source_of(platform if forwarded else home_of(event, quote).key, quote.id))
    return labels.union(*(quote_labels(event, each, forwarded=True) for each in quote.forwards))


def forward_labels(event: Incoming) -> set[str]:
    return {label for each in event.forwards for label in quote_labels(event, each, forwarded=True)}


def summary_of(old: Iterable[Message], text: str) -> Message:
    """It names the accounts in it, so that an erasure finds it after their rows have expired."""
    cited = {label for each in old if each.role is Role.USER for part in each.parts for label in labels_of(part)}
    accounts = sorted(label for label in cited if ":" in label and "#" not in label)
    return Message(Role.USER, (Text(text, TextKind.SUMMARY, cites=tuple(accounts)),))
