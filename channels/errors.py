"""Adapters translate every SDK error into one of these. Their texts are logged and stored, so hold no token."""

from channels.messages import Chat


class SendError(Exception):
    """A call to the platform did not succeed."""


class RetryLater(SendError):
    """It certainly had no effect, and may work later."""

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class OutcomeUnknown(SendError):
    """It may have taken effect."""


class Rejected(SendError):
    """It had no effect and never will: blocked, kicked, no such chat or message."""


class FormatRejected(Rejected):
    """The content was at fault, so plain text may pass."""


class ChatMoved(Rejected):
    def __init__(self, to: Chat) -> None:
        super().__init__(f"the chat is now {to.key}")
        self.to = to


class Misconfigured(Exception):
    """The platform cannot work until the admin acts. The text says what to do."""
