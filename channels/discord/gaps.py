"""Finds what was said while the bot had no gateway session, for `CatchUp` to put in order."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TypeVar, cast

from channels.backoff import Backoff
from channels.catchup import CatchUp
from channels.contract import Bookmark, Host
from channels.discord.api import Api, Payload, snowflake_at
from channels.discord.directory import Directory, channel_of
from channels.discord.inbound import Reader
from channels.errors import Rejected
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)
T = TypeVar("T")

CHATS_A_SECOND = 10  # replies need the rest of Discord's 50 requests a second


async def insist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until it works or is rejected. Discord never delivers an event again, so giving up would lose it."""
    backoff = Backoff()
    while True:
        try:
            return await attempt()
        except Rejected:
            raise
        except Exception as error:
            log.warning("Receiving from Discord is delayed: %s", error)
            await backoff.wait(error)


class Gaps:
    """Stands in for the host before `CatchUp`, to add the chats that have no cursor yet.

    Their gap begins at the horizon: the newest message that was stored from the most recently active chats.
    """

    def __init__(self, api: Api, host: Host, directory: Directory) -> None:
        self._api = api
        self._host = host
        self._directory = directory
        self._reader = Reader(directory)
        self._horizon: str | None = None
        self._horizon_known = asyncio.Event()
        self._session_start = 0
        self.swept = False
        self.catch_up = CatchUp(self, self._history, CHATS_A_SECOND)

    def reopen(self) -> None:
        self._horizon_known.clear()
        self._session_start = snowflake_at(time.time())
        self.swept = False
        self.catch_up.reconnected()

    async def accept(self, event: Incoming) -> None:
        await insist(lambda: self._host.accept(event))

    async def bookmarks(self, active_since: float, after: Bookmark | None) -> Sequence[Bookmark]:
        page = await insist(lambda: self._host.bookmarks(active_since, after))
        if not after:
            self._horizon = max((bookmark.cursor for bookmark in page), key=int, default=None)
            self._horizon_known.set()
            await self._directory.await_servers()
            self.swept = True
        return page

    async def discover(self) -> list[Chat]:
        horizon, newest = int(self._horizon) if self._horizon else math.inf, self._directory.newest
        return [chat for chat in newest if newest[chat] > horizon]

    async def cursor(self, chat: Chat) -> str | None:
        await self._horizon_known.wait()  # no event may move the horizon before it has been read
        if stored := await self._stored(chat):
            return stored
        has_past = int(channel_of(chat)) < self._session_start
        return self._horizon if has_past else None

    async def _stored(self, chat: Chat) -> str | None:
        return await insist(lambda: self._host.cursor(chat))

    async def _history(self, chat: Chat, cursor: str) -> AsyncIterator[Incoming]:
        newest = self._directory.newest.get(chat)
        if newest is not None and newest <= int(cursor):
            return
        members: dict[str, Payload | None] = {}
        try:
            async for message in self._api.messages_after(channel_of(chat), int(cursor)):
                if self._reader.is_from_others(message):
                    yield await self._as_if_live(message, members)
        except Rejected:
            # A server also lists the channels that are closed to the bot.
            if newest is None or await self._stored(chat):
                raise

    async def _as_if_live(self, message: Payload, members: dict[str, Payload | None]) -> Incoming:
        """History leaves out the server and the author's roles, on which access depends."""
        place = await self._directory.place(message["channel_id"])
        if place.server in self._directory.missing_servers:
            raise Rejected("its server is unavailable, and will be read when it is back")
        author = message["author"]["id"]
        if place.server and author not in members and "webhook_id" not in message:
            members[author] = await self._member(place.server, author)
        return self._reader.message(message | {"member": members.get(author)}, place)

    async def _member(self, server: str, user: str) -> Payload | None:
        try:
            path = "/guilds/{guild_id}/members/{user_id}"
            return cast(Payload, await self._api.call("GET", path, guild_id=server, user_id=user))
        except Rejected:
            return None  # they have left
