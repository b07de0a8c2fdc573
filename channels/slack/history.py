"""Reads what was said while the bot was away."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from functools import partial

from channels.backoff import Backoff
from channels.contract import Host
from channels.errors import OutcomeUnknown, Refusal, RetryLater
from channels.messages import Chat, Incoming
from channels.slack.api import Api, Json, next_cursor
from channels.slack.directory import Directory, read_fetched
from channels.slack.inbound import Inbound, is_dated, thread_of

log = logging.getLogger(__name__)

PAGE = 100
# Slack allows each method about 50 calls a minute. The sweep leaves some to chats in which someone is waiting.
SWEEP_BURST, SWEEP_INTERVAL = 30, 1.5


class SlackHistory:
    def __init__(
        self, host: Host, api: Api, inbound: Inbound, directory: Directory, is_awaited: Callable[[Chat], bool]
    ) -> None:
        self._host = host
        self._api = api
        self._inbound = inbound
        self._directory, self._read = directory, partial(read_fetched, directory, inbound)
        self._is_awaited = is_awaited
        self._booked_until: defaultdict[str, float] = defaultdict(float)

    async def after(self, chat: Chat, cursor: str) -> AsyncIterator[Incoming]:
        missed = await (self._replies(chat, chat.thread, cursor) if chat.thread else self._channel(chat, cursor))
        # One order for a channel and its new threads, so that the channel's cursor passes no reply that is not stored.
        for message in sorted(missed, key=lambda message: float(message["ts"])):
            if float(message["ts"]) > float(cursor) and (event := await self._read(chat, message)):
                yield event

    async def _channel(self, chat: Chat, cursor: str) -> list[Json]:
        # Without `oldest`, the last page also shows earlier parents, whose threads may have grown.
        messages: list[Json] = []
        asked: Json = {}
        since = max(float(cursor), self._horizon())
        while True:
            page, asked["cursor"] = await self._page(chat, "conversations.history", asked)
            messages += page
            if not asked["cursor"] or (page and float(page[-1]["ts"]) <= since):
                break
        missed = [message for message in messages if not thread_of(message)]
        for root in {message["thread_ts"] for message in messages if self._shows_reply_after(message, since)}:
            if not await self._host.cursor(Chat("slack", chat.id, root)):  # a known thread is fetched by itself
                missed += await self._replies(chat, root, cursor)
        return missed

    def _shows_reply_after(self, message: Json, since: float) -> bool:
        latest = message["ts"] if thread_of(message) else message.get("latest_reply", 0)
        return float(latest) > since and message.get("reply_users") != [self._inbound.user_id]

    async def _replies(self, chat: Chat, root: str, cursor: str) -> list[Json]:
        messages: list[Json] = []
        asked: Json = {"ts": root, "oldest": cursor}
        horizon = f"{self._horizon():.6f}"
        try:
            while True:
                page, asked["cursor"] = await self._page(chat, "conversations.replies", asked)
                messages += page
                if not asked["cursor"]:
                    break
                if asked["oldest"] != horizon and page and float(page[-1]["ts"]) < float(horizon):
                    asked = {"ts": root, "oldest": horizon}
        except Refusal as error:
            log.warning("Cannot read what was missed in slack:%s/%s: %s", chat.id, root, error)
            return []
        replies = list(filter(thread_of, messages))
        if replies and messages[0]["ts"] == root:
            self._directory.keep_root(chat.id, messages[0])
        return replies

    def _horizon(self) -> float:
        """Of what is older, and starts no turn, at most a page is read, so that the host can say that it was missed."""
        return max(time.time() - self._host.catch_up_seconds, 0)

    async def _page(self, chat: Chat, method: str, asked: Json) -> tuple[list[Json], str | None]:
        """With the next one's cursor. It is tried until it comes: starting over could fail at it for ever."""
        backoff = Backoff(longest=60)
        while True:
            await self._wait_for_turn(chat, method)
            try:
                page = await self._api.read(method, channel=chat.id, limit=PAGE, **asked)
                return list(filter(is_dated, page["messages"])), next_cursor(page, asked)
            except (RetryLater, OutcomeUnknown) as error:
                log.warning("Catching up on %s is delayed: %s", chat.key, error)
                await backoff.wait(error)

    async def _wait_for_turn(self, chat: Chat, method: str) -> None:
        self._booked_until[method] = max(self._booked_until[method], time.monotonic()) + SWEEP_INTERVAL
        due = self._booked_until[method] - SWEEP_BURST * SWEEP_INTERVAL
        while time.monotonic() < due and not self._is_awaited(chat):
            await asyncio.sleep(0.1)  # someone may write in the chat meanwhile
