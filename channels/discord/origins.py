"""Fetches the messages that Discord shows above a message but does not send with it."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from channels.discord.api import UNKNOWN_MESSAGE, Api, Payload
from channels.discord.directory import FORUM_TYPES, PRIVATE_THREAD, Directory, Place, channel_of
from channels.discord.inbound import Reader
from channels.discord.retrying import insist
from channels.errors import MALFORMED, Rejected, unless_refused
from channels.messages import Incoming, Quote

log = logging.getLogger(__name__)

PATIENCE = 2.0
STARTERS_KEPT = 500
FAILURE_KEPT = 10.0  # seconds; or each message of a busy thread would wait for the same failure
THREAD_CREATED = 18


class Origins:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._reader = Reader(directory)
        self._starters: OrderedDict[str, tuple[Quote, float]] = OrderedDict()  # by thread, each with its expiry

    async def complete(self, event: Incoming, message: Payload, place: Place) -> Incoming:
        quote, thread = event.quote, place.chat.thread
        # Null says that it was deleted, and no key at all that Discord did not look.
        if quote and quote.id and "referenced_message" not in message:
            quote = await self._patiently(quote.id, self._replied_to, place)
        if not thread:
            return event if quote is event.quote else replace(event, quote=quote)
        if quote and quote.id == thread:
            return replace(event, quote=replace(quote, title=place.name))
        # A forum post's first message is its own starter, and a private thread has none.
        has_starter = message["id"] != thread and place.type != PRIVATE_THREAD
        starter = await self._starter(thread, place) if has_starter else Quote(thread)
        return replace(event, quote=quote, root=replace(starter, title=place.name))

    def forget(self, message_id: str) -> None:
        self._starters.pop(message_id, None)

    def forget_all(self) -> None:
        """Edits and deletions go unheard between sessions."""
        self._starters.clear()

    async def _starter(self, thread: str, place: Place) -> Quote:
        starter, expiry = self._starters.pop(thread, (None, 0))
        if not starter or time.monotonic() > expiry:
            starter = await self._patiently(thread, self._fetch_starter, place)
            expiry = time.monotonic() + FAILURE_KEPT if starter.missing else math.inf
        self._starters[thread] = starter, expiry
        if len(self._starters) > STARTERS_KEPT:
            self._starters.popitem(last=False)
        return starter

    async def _fetch_starter(self, thread: str, place: Place) -> Quote:
        """It has the thread's id. A forum keeps it in the thread, and any other channel in itself."""
        parent = await self._directory.place(place.chat.id)
        with unless_refused(UNKNOWN_MESSAGE):
            message = await self._api.message(thread if parent.type in FORUM_TYPES else parent.chat.id, thread)
            return Quote(thread) if message["type"] == THREAD_CREATED else self._reader.quote(message, place)
        return Quote(thread)

    async def _replied_to(self, message_id: str, place: Place) -> Quote:
        return self._reader.quote(await self._api.message(channel_of(place.chat), message_id), place)

    async def _patiently(self, message_id: str, fetch: Callable[[str, Place], Awaitable[Quote]], place: Place) -> Quote:
        try:
            async with asyncio.timeout(PATIENCE):
                return await insist(lambda: fetch(message_id, place))
        except (Rejected, TimeoutError, *MALFORMED) as error:
            log.warning("Cannot fetch a message that is shown above another in %s: %r", place.chat.key, error)
            return Quote(message_id, missing=True)
