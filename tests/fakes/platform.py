"""What the loopback platforms share: the chats as people see them, and faults on demand."""

import asyncio
import enum
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web


class Fault(enum.Enum):
    RATE_LIMIT = enum.auto()  # 429, with `retry_after` seconds to wait
    OUTAGE = enum.auto()  # 502, with no effect
    LOST_RESPONSE = enum.auto()  # takes effect, then the connection drops
    BAD_FORMAT = enum.auto()  # refuses formatted content; plain text passes
    BLOCKED = enum.auto()  # a permanent refusal


@dataclass
class Post:
    """A lasting message from the bot."""

    id: str
    text: str  # what a person reads, with the platform's escapes undone; Markdown markers may remain
    raw: dict  # the request that last wrote it
    reply_to: str | None = None
    silent: bool = False
    pings: bool = False  # would notify @everyone, a role, a channel or a named person
    buttons: dict[str, str] = field(default_factory=dict)  # label -> command
    file: tuple[str, bytes] | None = None


@dataclass
class File:
    name: str
    mime: str
    data: bytes = b""
    kind: str = "file"  # or image, audio, sticker


class FakePlatform(ABC):
    """People are small numbers. A chat is the `Chat` that the adapter reports for it."""

    name: str

    def __init__(self):
        self.url = ""
        self.posts = defaultdict(list)  # chat -> [Post]
        self.shown = defaultdict(list)  # chat -> every text ever shown, in drafts and edits too
        self.typing = defaultdict(int)  # chat -> signs of life
        self.commands = []  # names in the platform's own command menu
        self.listening = asyncio.Event()  # set while the bot receives
        self.revoked = False  # every call is refused as with a bad token
        self.retry_after = 1
        # Awaited with the chat before each send, edit, deletion or upload. It returns a Fault or None.
        self.before_write = self._no_fault
        # Awaited with the chat after each of those has taken effect, before the response.
        self.after_write = self._no_fault

    async def _no_fault(self, chat):
        return None

    def fail(self, chat, *faults):
        """The chat's next writes meet these faults, one each. None lets a write through."""
        remaining = list(faults)

        async def next_fault(target):
            return remaining.pop(0) if target == chat and remaining else None

        self.before_write = next_fault

    def texts(self, chat):
        return [post.text for post in self.posts[chat]]

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @abstractmethod
    def routes(self): ...

    @abstractmethod
    def settings(self):
        """Tokens and `api_url`: this platform's config table, and its adapter's keyword arguments."""

    @abstractmethod
    def channel(self, **options):
        """The real adapter, pointed at this server."""

    @abstractmethod
    def user_id(self, person): ...

    @abstractmethod
    def dm(self, person=1): ...

    @abstractmethod
    def group(self, number=1): ...

    @abstractmethod
    async def thread(self, group, root=None):
        """Open a topic or thread, from the message `root` where the platform can, and return its chat."""

    @abstractmethod
    async def say(self, chat, text, *, person=None, mention=False, reply_to=None, files=(), bot=False):
        """A person writes; by default the DM's owner, or person 1, named "Person1". Returns the message's id.

        While the bot is away, the message is queued or only in history, as on the real platform.
        """

    @abstractmethod
    async def edit(self, chat, message_id, text): ...

    @abstractmethod
    async def delete(self, chat, message_id):
        """A person deletes their message. The bot hears of it where the real platform tells."""

    @abstractmethod
    async def command(self, chat, name, arguments="", *, person=None):
        """A person uses the platform's own command menu."""

    @abstractmethod
    async def press(self, chat, post, label, *, person=None): ...

    @abstractmethod
    async def redeliver(self):
        """Deliver the newest event from a person a second time."""

    @abstractmethod
    async def disconnect(self):
        """Drop the bot's connection so that it cannot resume, and clear `listening`."""
