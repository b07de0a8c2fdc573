"""The engine's side of the channel contract, in memory."""

import asyncio
import contextlib
import time
import traceback
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any

from bridge.storage.chats import BOOKMARKS_A_PAGE
from channels.contract import Bookmark, Channel, CommandInfo
from channels.messages import Bubble, Chat, Incoming, Outgoing, Reaction, Sender
from chatbridge_testkit.platform import FakePlatform
from chatbridge_testkit.waiting import until


class RecordingHost:
    def __init__(self) -> None:
        self.commands: Sequence[CommandInfo] = [
            CommandInfo("help", "Show help"),
            CommandInfo("mode", "Set the mode", takes_arguments=True),
        ]
        self.catch_up_seconds = 24 * 3600
        self.bot_id: str | None = None
        self.troubles: list[str] = []
        self.healthy = False
        self.offered: list[Incoming] = []  # every call to `accept`, held or repeated ones too
        self.events: list[Incoming] = []  # what was stored, once for each key
        self.mirrored: set[Chat] = set()  # without threads; fill it before listening
        self.unwelcome: set[str] = set()  # the ids of those whose invitations are declined
        self.reactions: list[Reaction] = []
        self.moves: list[tuple[Chat, Chat]] = []
        self.gate = asyncio.Event()  # clear it to hold `accept` back
        self.gate.set()
        self.stored_cursors: dict[Chat, str] = {}
        self._keys: set[tuple[Chat, str, str]] = set()

    def connected(self, bot_id: str) -> None:
        self.bot_id, self.healthy = bot_id, True

    def trouble(self, reason: str) -> None:
        self.troubles.append(reason)
        self.healthy = False

    async def accept(self, event: Incoming) -> None:
        assert self.bot_id, "`connected` must come before `accept`"
        self.offered.append(event)
        await self.gate.wait()
        if (key := (event.chat, event.kind, event.id)) not in self._keys:
            self._keys.add(key)
            self.events.append(event)
            if event.cursor:
                self.stored_cursors[event.chat] = event.cursor

    async def welcomes(self, chat: Chat, inviter: Sender, private: bool) -> bool:
        return inviter.id not in self.unwelcome

    def mirrors(self, chat: Chat | None = None) -> bool:
        return chat.parent in self.mirrored if chat else bool(self.mirrored)

    async def until_mirroring(self) -> None:
        if not self.mirrored:
            await asyncio.Event().wait()

    async def accept_reaction(self, reaction: Reaction) -> None:
        self.reactions.append(reaction)

    async def bookmarks(self, active_since: float, after: Bookmark | None = None) -> list[Bookmark]:
        every = [Bookmark(*stored, number) for number, stored in enumerate(self.stored_cursors.items())]
        return every[: int(after.active_at) if after else None][::-1][:BOOKMARKS_A_PAGE]

    async def earliest_cursor(self) -> str | None:
        return next(iter(self.stored_cursors.values()), None)

    async def cursor(self, chat: Chat) -> str | None:
        return self.stored_cursors.get(chat)

    async def moved(self, old: Chat, new: Chat) -> None:
        self.moves.append((old, new))

    async def settled(self, chat: Chat) -> None:
        return

    @property
    def texts(self) -> list[str]:
        return [event.text for event in self.events]

    async def event(self, **fields: object) -> Incoming:
        """Wait for the first stored event with these field values."""

        def matches(event: Incoming) -> bool:
            return all(getattr(event, name) == value for name, value in fields.items())

        return await until(lambda: next(filter(matches, self.events), None))


@contextlib.asynccontextmanager
async def listening(
    platform: FakePlatform, host: RecordingHost, channel: Channel | None = None
) -> AsyncIterator[Channel]:
    """Run an adapter until the block ends. Leaving it is as abrupt as a crash: nothing more is confirmed."""
    channel = channel or platform.channel()
    host.healthy = False
    platform.listening.clear()
    task = asyncio.create_task(channel.listen(host))
    try:
        await until(lambda: task.done() or (host.healthy and platform.listening.is_set()))
        assert not task.done(), task.exception()
        yield channel
    finally:
        task.cancel()
        await asyncio.wait([task])
        await channel.close()


def outgoing(content: Bubble | str, **options: Any) -> Outgoing:
    bubble = content if isinstance(content, Bubble) else Bubble(content)
    return Outgoing(bubble, uuid.uuid4().hex[:25], time.time(), **options)


def assert_no_secret(platform: FakePlatform, shown: object) -> None:
    """An error is checked as a log would print it, with its causes."""
    text = "".join(traceback.format_exception(shown)) if isinstance(shown, BaseException) else str(shown)
    for name, value in platform.settings().items():
        assert not name.endswith(("token", "password")) or value.rpartition(":")[2] not in text
