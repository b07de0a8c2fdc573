"""What the engine asks of a platform, and what it offers in return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from channels.bubbles import Renderer
from channels.errors import Rejected
from channels.messages import Attachment, Bubble, Chat, Incoming, Outgoing, Reaction, Sender, Upload


@dataclass(frozen=True, slots=True)
class Rate:
    calls: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Capabilities:
    """Facts about a platform. Rates are per chat, unless they say overall."""

    private_rates: tuple[Rate, ...] = ()
    group_rates: tuple[Rate, ...] = ()
    overall_rates: tuple[Rate, ...] = ()
    overall_preview_rates: tuple[Rate, ...] = ()  # for preview edits, where the platform counts those apart
    threads_share_rates: bool = True  # with their chat; else each thread has its own
    preview_interval: float = 1.0
    drafts: bool = False  # private chats preview through `draft`; all others through a message that is edited
    typing_lasts: float | None = None
    upload_limit: int = 0  # bytes; 0 where it takes no files
    shows_any_length: bool = False  # so a very long reply does not become a file
    covers_files: bool = False  # an upload can be a spoiler
    replies_are_threads: bool = False  # the only way to answer a message is in its thread
    aliases: bool = False  # it heeds `Outgoing.alias`, given the permission
    most_reactions: int = 20  # of the bot's own on one message
    ordered_ids: bool = False  # of two ids or cursors in a chat, the longer, or else the greater, is the later
    single_bubble: bool = False  # the surface lays out paragraphs by itself
    buttons: bool = True  # else people are asked to type the command
    one_worker: bool = False  # only the process that listens can send, so a second worker is refused


@dataclass(frozen=True, slots=True)
class CommandInfo:
    name: str
    description: str
    takes_arguments: bool = False


class Bookmark(NamedTuple):
    """Where the bot has read to in a chat."""

    chat: Chat
    cursor: str
    active_at: float  # when its latest event was stored


class Host(Protocol):
    """The engine, as one adapter sees it."""

    commands: Sequence[CommandInfo]

    @property
    def catch_up_seconds(self) -> float:
        """A message that is older starts no turn, so catching up need not go further back."""

    def connected(self, bot_id: str) -> None:
        """Receiving and sending work. Call it before the first `accept`, and again after `trouble` has cleared."""

    def trouble(self, reason: str) -> None:
        """Receiving has stopped for now, and the adapter keeps trying."""

    async def accept(self, event: Incoming) -> None:
        """Returns once the event is on disk; confirm it to the platform only then. Repeats are harmless.

        A chat's events are handled in the order in which these calls begin.
        """

    async def welcomes(self, chat: Chat, inviter: Sender, private: bool) -> bool:
        """Whether to take up an invitation. A stranger's is welcome only to a private chat, to ask for access there."""

    def mirrors(self, chat: Chat | None = None) -> bool:
        """Whether the chat, its parent or a thread of that is mirrored elsewhere; without one, whether any chat is.

        Only there do reactions matter, and the deletion of the bot's own messages. The answer can change.
        """

    async def until_mirroring(self) -> None:
        """Returns once any chat is mirrored, for an adapter that must connect anew to hear of reactions."""

    async def accept_reaction(self, reaction: Reaction) -> None:
        """Like `accept`, for a chat that is mirrored. Call it after the message itself has been accepted."""

    async def bookmarks(self, active_since: float, after: Bookmark | None = None) -> Sequence[Bookmark]:
        """A page of the chats that have had an event since then, most recent first. Past the last, it is empty."""

    async def earliest_cursor(self) -> str | None:
        """That of the chat which has been quiet for longest."""

    async def cursor(self, chat: Chat) -> str | None: ...

    async def moved(self, old: Chat, new: Chat) -> None:
        """The platform gave a chat a new id."""

    async def settled(self, chat: Chat) -> None:
        """Returns once everything accepted in the chat has been answered and delivered."""


class Channel(ABC):
    """One platform. Every call makes one attempt and raises only `SendError`s: the engine owns retries and pacing."""

    name: str
    capabilities: Capabilities
    renderer: Renderer
    # Like `Host.mirrors`. The engine sets it, also on a worker that only sends and so has no host.
    is_mirrored: Callable[[Chat], bool] = staticmethod(lambda _: False)

    def can(self, method: str) -> bool:
        """Whether it has one of the methods that a platform may go without, such as "edit"."""
        if method == "upload":
            return self.capabilities.upload_limit > 0
        return getattr(type(self), method) is not getattr(Channel, method)

    @abstractmethod
    async def listen(self, host: Host) -> None:
        """Receive until cancelled, reconnecting as needed. Raises `Misconfigured` if only the admin can help.

        The engine calls it again after any error. Sending must keep working after it is cancelled, until `close`.
        """

    @abstractmethod
    async def send(self, chat: Chat, message: Outgoing) -> str:
        """Post a message that pings nobody, and return its id."""

    async def find(self, chat: Chat, message: Outgoing, after: str | None) -> str | None:
        """The id of a send whose outcome is unknown, or None if it is to be sent again.

        `after` is the id of the last message known to have been delivered to the chat. A `withdrawn` message is not
        sent again, so search for it even where a repeat would have given its id.
        """
        return None

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        """Replace a message's content and buttons. An edit that changes nothing succeeds."""
        raise Rejected(f"{self.name} cannot edit messages")

    async def delete(self, chat: Chat, message_id: str) -> None:
        """Deleting a message that is gone succeeds."""
        raise Rejected(f"{self.name} cannot delete messages")

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        """Post a file. The message's bubble is a short plain caption, or empty.

        A voice note goes as a plain file where the platform has none, or the chat refuses them.
        """
        raise Rejected(f"{self.name} cannot take files")

    async def find_upload(self, chat: Chat, file: Upload, message: Outgoing, after: str | None) -> str | None:
        """Like `find`, for an upload."""
        return await self.find(chat, message, after)

    def reaction_for(self, emoji: str) -> str | None:
        """What `react` takes for a Unicode emoji, or None if the platform has nothing like it."""
        return emoji if self.can("react") else None

    async def react(self, chat: Chat, message_id: str, reaction: str, added: bool = True) -> None:
        """Put the bot's own reaction on anyone's message, or take it off. Doing so twice succeeds."""
        raise Rejected(f"{self.name} has no reactions")

    async def open_thread(self, chat: Chat, message_id: str, title: str) -> Chat:
        """The public thread that hangs from a message, be it new or not. Only where `Incoming.thread_root` is used."""
        raise Rejected(f"{self.name} has no threads under messages")

    async def clear_title(self, thread: Chat) -> None:
        """Take away the title of a thread, if the bot opened it."""
        raise Rejected(f"{self.name} has no titles for threads")

    async def draft(self, chat: Chat, draft_id: int, bubble: Bubble) -> None:
        """Show text that leaves nothing behind."""
        raise Rejected(f"{self.name} has no drafts")

    async def typing(self, chat: Chat, reply_to: str | None, active: bool = True) -> None:
        """Show a sign of life for the message `reply_to`. Clearing it matters only where it does not lapse."""
        raise Rejected(f"{self.name} has no typing indicator")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """The attachment's content. It stops early past `limit` bytes, so a longer result means "too big"."""
        raise Rejected(f"{self.name} has no attachments")

    async def replies(self, chat: Chat, most: int) -> list[Incoming]:
        """A thread's latest messages, oldest first and without the bot's own, however long ago they were written."""
        raise Rejected(f"{self.name} cannot read threads")

    async def roles(self, chat: Chat, server: str | None, sender_id: str) -> tuple[str, ...] | None:
        """What `Sender.roles` would be if they wrote in that group now. None if they have left it."""
        raise Rejected(f"{self.name} has no roles")

    def link(self, chat: Chat, server: str | None, message_id: str) -> str | None:
        """The URL that opens a message, if it has one. The id may be a command's, which is no real message."""
        return None

    @abstractmethod
    async def close(self) -> None: ...
