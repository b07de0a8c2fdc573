"""How a relayed message reads. Pure.

Its text is always inside a quote under a heading, so nothing in it can pass for a heading or for the assistant.
"""

from collections.abc import Iterable

from bridge.intake.access import plain_name
from bridge.secrets import storable
from bridge.storage.relayed import Copy
from channels.bubbles import escape
from channels.markdown.compose import quoted, styled
from channels.messages import Incoming, Quote

GIST_CHARACTERS = 60


def author(event: Incoming) -> str:
    return storable(plain_name(event.sender)) or event.sender.id


def signature(event: Incoming) -> str:
    return f"{author(event)} · {event.chat.platform.title()}"


def heading(event: Incoming) -> str:
    line = f"{styled('**', escape(author(event)))} · {event.chat.platform.title()}"
    return f"{line} ↩ {escape(_answering(event.quote))}" if event.quote else line


def body(event: Incoming) -> str:
    return storable(escape(event.text) if event.markdown is None else event.markdown).strip()


def gist(text: str) -> str:
    words = " ".join(storable(text[: 4 * GIST_CHARACTERS]).split())
    return words if len(words) <= GIST_CHARACTERS else f"{words[:GIST_CHARACTERS].rstrip()}…"


def source(copies: Iterable[Copy]) -> str:
    """Messages that follow each other from one person share a heading."""
    parts, last = [], None
    for copy in copies:
        if copy.body:
            parts.append(
                quoted(copy.body) if last == (copy.person, copy.heading) else f"{copy.heading}\n{quoted(copy.body)}"
            )
            last = copy.person, copy.heading
    return "\n\n".join(parts)


def _answering(quote: Quote) -> str:
    return f"“{gist(quote.text)}”" if quote.text else gist(quote.author)
