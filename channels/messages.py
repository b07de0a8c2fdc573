"""What travels between an adapter and the engine."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True, slots=True)
class Chat:
    """One place on one platform. A topic or thread has its parent's `id` and its own `thread`."""

    platform: str
    id: str
    thread: str | None = None

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}" + (f"/{self.thread}" if self.thread else "")

    @property
    def parent(self) -> "Chat":
        return Chat(self.platform, self.id)

    @classmethod
    def from_key(cls, key: str) -> Self:
        platform, _, place = key.partition(":")
        chat_id, _, thread = place.partition("/")
        return cls(platform, chat_id, thread or None)


@dataclass(frozen=True, slots=True)
class Sender:
    id: str
    name: str = ""
    locale: str | None = None
    is_bot: bool = False  # webhooks too
    roles: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Quote:
    """An earlier message that this one replies to."""

    id: str
    author: str = ""
    text: str = ""
    from_me: bool = False  # written by this bot


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: Literal["image", "audio", "file", "video", "sticker", "other"]  # other: a poll, a location, a contact
    name: str
    ref: str = ""  # what `Channel.download` needs; it is stored, so it holds no token
    mime: str = ""
    size: int | None = None


@dataclass(frozen=True, slots=True)
class Incoming:
    """One event from a person. The same event always has the same chat, `kind` and `id`.

    message   `id` is the message's id. A native command or stop button is a message whose text is "/name arguments".
    edit      `target` is the edited message's id, and `id` differs for each edit.
    delete    `target` and `id` are the deleted message's id. The sender's id is empty where the platform omits it.
    button    `text` is the pressed button's command, and `target` the id of the message that carries it.
    """

    chat: Chat
    id: str
    sender: Sender
    text: str  # as typed, without the bot's own mention, and with other mentions as readable names
    sent_at: float
    kind: Literal["message", "edit", "delete", "button"] = "message"
    target: str | None = None
    private: bool = False
    server: str | None = None  # a Discord server or a Slack workspace
    mentioned: bool = False  # by name, or through a command or button that is certainly this bot's
    quote: Quote | None = None
    thread_root: str | None = None  # id of the message in the parent chat that this thread hangs from
    attachments: tuple[Attachment, ...] = ()
    may_continue: bool = False  # part of an album, or so long that the client may have split it
    markdown: str | None = None  # the text with its formatting, for relaying; None if `text` has none
    cursor: str | None = None  # where catch-up resumes once this event is stored


@dataclass(frozen=True, slots=True)
class Bubble:
    """One message, rendered for one platform. It is stored as JSON until it has been sent."""

    text: str
    extra: dict[str, Any] = field(default_factory=dict)  # entities or blocks, as the platform's transport wants them
    plain: str | None = None  # what to send if the formatting is rejected; None if this is that already

    def unformatted(self) -> "Bubble":
        """A bubble whose `text` the transport must show literally."""
        return self if self.plain is None else Bubble(self.plain)


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    command: str  # at most 64 bytes; comes back as the text of a `button` event


@dataclass(frozen=True, slots=True)
class Outgoing:
    bubble: Bubble
    nonce: str  # at most 25 letters and digits, and the same on every attempt
    created_at: float
    reply_to: str | None = None  # id of the `Incoming` that this answers; it may be gone, or be no real message
    silent: bool = False
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    mime: str
    data: bytes
