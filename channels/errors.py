"""Adapters translate every SDK error into one of these. Their texts are logged and stored, so hold no token."""

from collections.abc import Iterator
from contextlib import contextmanager

from channels.messages import Chat

# What reading JSON of an unexpected shape raises. The data is at fault, so waiting will not help.
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


class SendError(Exception):
    """A call to the platform did not succeed."""


class RetryLater(SendError):
    """It certainly had no effect, and may work later."""

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class TokenRefused(RetryLater):
    """A reply can wait in the outbox until the admin has replaced the token."""


class OutcomeUnknown(SendError):
    """It may have taken effect."""


class Rejected(SendError):
    """It had no effect and never will: blocked, kicked, no such chat or message."""


class Refusal(Rejected):
    def __init__(self, reason: str, code: int | str) -> None:
        super().__init__(reason)
        self.code = code  # the platform's own


class FormatRejected(Rejected):
    """The content was at fault, so plain text may pass."""


class ChatMoved(Rejected):
    def __init__(self, to: Chat) -> None:
        super().__init__(f"the chat is now {to.key}")
        self.to = to


class Misconfigured(Exception):
    """The platform cannot work until the admin acts. The text says what to do."""


@contextmanager
def unless_refused(*codes: int | str) -> Iterator[None]:
    """Goes on after the block if it is refused with one of these."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code not in codes:
            raise
