"""The engine's side of the channel contract, in memory."""

import asyncio
import contextlib
import time
import traceback
import uuid

from bridge.storage.chats import BOOKMARKS_A_PAGE
from channels.contract import Bookmark, CommandInfo
from channels.messages import Bubble, Outgoing
from tests.waiting import until


class RecordingHost:
    def __init__(self):
        self.commands = [CommandInfo("help", "Show help"), CommandInfo("mode", "Set the mode", takes_arguments=True)]
        self.catch_up_seconds = 24 * 3600
        self.bot_id = None
        self.troubles = []
        self.healthy = False
        self.offered = []  # every call to `accept`, held or repeated ones too
        self.events = []  # what was stored, once for each key
        self.moves = []
        self.gate = asyncio.Event()  # clear it to hold `accept` back
        self.gate.set()
        self.stored_cursors = {}
        self._keys = set()

    def connected(self, bot_id):
        self.bot_id, self.healthy = bot_id, True

    def trouble(self, reason):
        self.troubles.append(reason)
        self.healthy = False

    async def accept(self, event):
        assert self.bot_id, "`connected` must come before `accept`"
        self.offered.append(event)
        await self.gate.wait()
        if (key := (event.chat, event.kind, event.id)) not in self._keys:
            self._keys.add(key)
            self.events.append(event)
            if event.cursor:
                self.stored_cursors[event.chat] = event.cursor

    async def bookmarks(self, active_since, after=None):
        every = [Bookmark(*stored, number) for number, stored in enumerate(self.stored_cursors.items())]
        return every[: after.active_at if after else None][::-1][:BOOKMARKS_A_PAGE]

    async def earliest_cursor(self):
        return next(iter(self.stored_cursors.values()), None)

    async def cursor(self, chat):
        return self.stored_cursors.get(chat)

    async def moved(self, old, new):
        self.moves.append((old, new))

    async def settled(self, chat):
        return

    @property
    def texts(self):
        return [event.text for event in self.events]

    async def event(self, **fields):
        """Wait for the first stored event with these field values."""

        def matches(event):
            return all(getattr(event, name) == value for name, value in fields.items())

        return await until(lambda: next(filter(matches, self.events), None))


@contextlib.asynccontextmanager
async def listening(platform, host, channel=None):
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


def outgoing(content, **options):
    bubble = content if isinstance(content, Bubble) else Bubble(content)
    return Outgoing(bubble, uuid.uuid4().hex[:25], time.time(), **options)


def assert_no_secret(platform, shown):
    """An error is checked as a log would print it, with its causes."""
    text = "".join(traceback.format_exception(shown)) if isinstance(shown, BaseException) else str(shown)
    for name, value in platform.settings().items():
        assert not name.endswith("token") or value.rpartition(":")[2] not in text
