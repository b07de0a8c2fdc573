"""Finds what was said while the bot had no gateway session, for `CatchUp` to put in order."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from channels.arrivals import Arrivals
from channels.catchup import CatchUp
from channels.contract import Bookmark, Host
from channels.discord.api import PAGE_SIZE, Api, Payload, snowflake_at
from channels.discord.directory import Directory, channel_of
from channels.discord.inbound import Reader
from channels.discord.origins import Origins
from channels.discord.retrying import insist, member_if_present
from channels.errors import MALFORMED, Rejected
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

CHATS_A_SECOND = 10  # replies need the rest of Discord's 50 requests a second

Members = dict[str, Payload | None]


class Gaps:
    """Stands in for the host before `CatchUp`, to add the chats that have no cursor yet.

    Their gap begins at the horizon: the newest message that was stored from the most recently active chats.
    No cursor passes the horizon until they have been read, or the next start would look for their gap too late.
    """

    def __init__(self, api: Api, host: Host, directory: Directory, origins: Origins) -> None:
        self._api = api
        self._host = host
        self._directory = directory
        self._origins = origins
        self._reader = Reader(directory)
        self._horizon: str | None = None
        self._horizon_known = asyncio.Event()
        self._without_cursor: list[Chat] = []  # those that still have a gap
        self._session_start = 0
        self.swept = False
        self.arrivals = Arrivals()  # by channel id
        self.catch_up = CatchUp(self, self._history, CHATS_A_SECOND, host.mirrors)

    def reopen(self) -> None:
        self._horizon_known.clear()
        self._session_start = snowflake_at(time.time())
        self.swept = False
        self.catch_up.reconnected()

    async def accept(self, event: Incoming) -> None:
        own = channel_of(event.chat)
        event = self.arrivals.held_back(event, lambda channel_id: channel_id != own)
        if event.cursor and self._horizon and self._others_need_horizon(event.chat):
            event = replace(event, cursor=min(event.cursor, self._horizon, key=int))
        try:
            await insist(lambda: self._host.accept(event))
        except MALFORMED:
            log.exception("An event in %s cannot be stored, and was skipped", event.chat.key)

    async def bookmarks(self, active_since: float, after: Bookmark | None) -> Sequence[Bookmark]:
        page = await insist(lambda: self._host.bookmarks(active_since, after))
        if not after:
            self._horizon = max((bookmark.cursor for bookmark in page), key=int, default=None)
            await self._directory.await_servers()
            self.swept = True
            self._without_cursor = [chat for chat in await self.discover() if not await self._stored(chat)]
            self._horizon_known.set()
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

    def _others_need_horizon(self, chat: Chat) -> bool:
        while self._without_cursor and self.catch_up.is_current(self._without_cursor[-1]):
            self._without_cursor.pop()
        return any(other != chat and not self.catch_up.is_current(other) for other in reversed(self._without_cursor))

    async def _stored(self, chat: Chat) -> str | None:
        return await insist(lambda: self._host.cursor(chat))

    async def _history(self, chat: Chat, cursor: str) -> AsyncIterator[Incoming | str]:
        newest = self._directory.newest.get(chat)
        if newest is not None and newest <= int(cursor):
            return
        try:
            async for found in self._read(chat, int(cursor)):
                yield found
        except Rejected:
            # A server also lists the channels that are closed to the bot.
            if newest is None or await self._stored(chat):
                raise

    async def _read(self, chat: Chat, after: int) -> AsyncIterator[Incoming | str]:
        """Of what is too old to answer, one page is read, so that the host can say that it was missed."""
        limit = snowflake_at(time.time() - self._host.catch_up_seconds)
        members: Members = {}
        while page := await self._api.page_after(channel_of(chat), after):
            # A cursor can lag. What the bot has long since written past was not missed.
            own = (int(each["id"]) for each in page if self._directory.is_own(each))
            heard = max((message_id for message_id in own if message_id < limit), default=0)
            for message in page:
                try:
                    if int(message["id"]) > heard and self._reader.is_for_host(message):
                        yield await self._as_if_live(message, members, too_old=int(message["id"]) < limit)
                except MALFORMED:
                    log.exception("A missed message in %s cannot be read, and was skipped", chat.key)
            if len(page) < PAGE_SIZE:
                return
            after = max(int(page[-1]["id"]), limit)
            yield str(after)

    async def _as_if_live(self, message: Payload, members: Members, too_old: bool) -> Incoming:
        """History leaves out the server and the author's roles, on which access depends."""
        place = await self._directory.place(message["channel_id"])
        if place.server in self._directory.missing_servers:
            raise Rejected("its server is unavailable, and will be read when it is back")
        author = message["author"]["id"]
        needs_roles = "webhook_id" not in message and (not too_old or self._reader.is_addressed(message))
        if place.server and needs_roles and author not in members:
            members[author] = await member_if_present(self._api, place.server, author)
        message = message | {"member": members.get(author)}
        event = self._reader.message(message, place)
        return event if too_old else await self._origins.complete(event, message, place)
