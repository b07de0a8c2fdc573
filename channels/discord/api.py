"""Discord's REST API through discord.py: one attempt for each call, failing only with `SendError`s."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urljoin

import aiohttp
from discord.http import HTTPClient, Ratelimit, Route
from discord.utils import DISCORD_EPOCH, MISSING

from channels import network
from channels.errors import FormatRejected, OutcomeUnknown, Refusal, RetryLater, SendError, TokenRefused
from channels.network import network_errors

Payload = dict[str, Any]

MEDIA_URL = "https://media.discordapp.net/"
UNKNOWN_MESSAGE, UNKNOWN_WEBHOOK, WRONG_WEBHOOK_TOKEN = 10008, 10015, 50027
CALL_TIMEOUT = aiohttp.ClientTimeout(total=20)
FILE_TIMEOUT = aiohttp.ClientTimeout(total=120)
LONGEST_BUCKET_WAIT = 1.0
PAGE_SIZE = 100
BAD_CONTENT_CODES = (50006, 50035, 200000, 240000)  # empty, malformed, stopped by AutoMod, a harmful link


def snowflake_at(moment: float) -> int:
    """The smallest id that Discord can give out at a Unix time."""
    return max(0, int(moment * 1000) - DISCORD_EPOCH) << 22


def time_of(snowflake: str) -> float:
    return ((int(snowflake) >> 22) + DISCORD_EPOCH) / 1000


class Bucket(Ratelimit):
    """The SDK's own bucket sleeps after the call that empties it, which withholds the id of a message just sent."""

    __slots__ = ()

    async def acquire(self) -> None:
        self._last_request = self._loop.time()
        while self.remaining <= 0 and self.expires is not None:
            wait = self.expires - self._loop.time()
            if wait > LONGEST_BUCKET_WAIT:
                raise RetryLater("Discord's rate limit is used up", wait)
            if wait > 0:
                await asyncio.sleep(wait)
            else:
                self.reset()  # type: ignore[no-untyped-call]
        self.remaining -= 1
        self.outgoing += 1

    async def __aexit__(self, *_: object) -> None:
        self.outgoing -= 1

    def is_inactive(self) -> bool:
        """The SDK keeps a bucket for five minutes, though one whose limit has reset knows nothing of use."""
        now = self._loop.time()
        return not self.outgoing and now > max(self._last_request + LONGEST_BUCKET_WAIT, self.expires or 0)


class Api(HTTPClient):
    def __init__(self, token: str, url: str | None) -> None:
        super().__init__(MISSING)
        self._bot_token = token
        self._url = (url or Route.BASE).rstrip("/")
        self._paused_until = 0.0
        self._application_id = ""
        self.media_url = MEDIA_URL if self._url == Route.BASE else urljoin(self._url, "/")

    async def call(self, method: str, path: str, json: object = None, **ids: str) -> Any:
        route = Route(method, path, **ids)
        return await (self.request(route) if json is None else self.request(route, json=json))

    async def application_id(self) -> str:
        self._application_id = self._application_id or (await self.call("GET", "/oauth2/applications/@me"))["id"]
        return self._application_id

    async def channel(self, channel_id: str) -> Payload:
        return dict(await self.call("GET", "/channels/{channel_id}", channel_id=channel_id))

    async def member(self, server: str, user: str) -> Payload:
        return dict(await self.call("GET", "/guilds/{guild_id}/members/{user_id}", guild_id=server, user_id=user))

    async def message(self, channel_id: str, message_id: str) -> Payload:
        path = "/channels/{channel_id}/messages/{message_id}"
        return dict(await self.call("GET", path, channel_id=channel_id, message_id=message_id))

    async def page_after(self, channel_id: str, after: int) -> list[Payload]:
        """Oldest first. Only the last page is shorter than `PAGE_SIZE`."""
        return await self._page(channel_id, {"after": after})

    async def page_before(self, channel_id: str, before: str | None) -> list[Payload]:
        """Oldest first. Without `before`, the latest."""
        return await self._page(channel_id, {"before": before} if before else {})

    async def _page(self, channel_id: str, where: Payload) -> list[Payload]:
        route = Route("GET", "/channels/{channel_id}/messages", channel_id=channel_id)
        page = await self.request(route, params=where | {"limit": PAGE_SIZE})
        return sorted(page, key=lambda message: int(message["id"]))

    async def messages_after(self, channel_id: str, after: int) -> AsyncIterator[Payload]:
        """Oldest first. Once begun it waits out rate limits, since starting over would meet them at the same page."""
        page = await self.page_after(channel_id, after)
        while True:
            for message in page:
                yield message
            if len(page) < PAGE_SIZE:
                return
            page = await self._page_in_turn(channel_id, int(page[-1]["id"]))

    async def _page_in_turn(self, channel_id: str, after: int) -> list[Payload]:
        while True:
            try:
                return await self.page_after(channel_id, after)
            except RetryLater as error:
                if not error.after:
                    raise
                await asyncio.sleep(error.after)

    async def request(self, route: Route, **options: Any) -> Any:
        # Webhooks and responses to interactions are exempt from the global limit.
        if (pause := self._paused_until - time.monotonic()) > 0 and not route.webhook_token:
            raise RetryLater("Discord's global rate limit is used up", pause)
        if self.token is None:
            self.connector = network.connector()  # the gateway's socket shares the session
            await self.static_login(self._bot_token)  # the only way to make the SDK open its session
        route.url = self._url + route.url.removeprefix(Route.BASE)
        options.setdefault("timeout", CALL_TIMEOUT)
        with network_errors("Discord"):
            # Raising from aiohttp's hook passes by the SDK's retries of 429 and 5xx.
            result = await super().request(route, raise_for_status=self._raise_for_status, **options)
        if result and isinstance(result, str):
            raise OutcomeUnknown("Discord's answer was not JSON")
        return result

    def get_ratelimit(self, key: str) -> Ratelimit:
        if key not in self._buckets:
            if len(self._buckets) % 256 == 0:  # the sweep visits every bucket
                self._try_clear_expired_ratelimits()
            self._buckets[key] = Bucket(None)
        return self._buckets[key]

    async def _raise_for_status(self, response: aiohttp.ClientResponse) -> None:
        if response.status < 300:
            return
        async with response:
            body = await response.json() if response.content_type == "application/json" else {}
        error = _error_for(response, body)
        if isinstance(error, RetryLater) and error.after and body.get("global"):
            self._paused_until = time.monotonic() + error.after
        raise error


def _error_for(response: aiohttp.ClientResponse, body: Payload) -> SendError:
    code = body.get("code", 0)
    reason = f"Discord answered {response.status}: {body.get('message', response.reason)} (code {code})"
    if response.status == 429:
        return RetryLater(reason, float(body.get("retry_after") or response.headers.get("Retry-After", 0)) or None)
    if response.status == 401 and code != WRONG_WEBHOOK_TOKEN:
        return TokenRefused(reason)
    if response.status >= 500 or response.status == 408:
        return OutcomeUnknown(reason)
    return FormatRejected(reason) if code in BAD_CONTENT_CODES else Refusal(reason, code)
