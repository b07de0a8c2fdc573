"""Slack's Web API, one attempt per call, with its failures translated.

The SDK's client is not used: it adds a quarter to the cost of a call, and by default can post twice.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import aiohttp

from channels import network
from channels.errors import (
    MALFORMED,
    FormatRejected,
    Misconfigured,
    OutcomeUnknown,
    Refusal,
    RetryLater,
    SendError,
    unless_refused,
)
from channels.network import network_errors
from channels.slack.shapes import Json as Json
from channels.slack.spec import SlackKeys

API_URL = "https://slack.com/api"
TIMEOUT = aiohttp.ClientTimeout(total=20, connect=10)
NO_THREAD = "thread_not_found"

_FORM, _JSON = "application/x-www-form-urlencoded", "application/json;charset=utf-8"
_TOKEN_SHAPES = {"bot_token": r"xoxb-[!-~]+", "app_token": r"xapp-[!-~]+"}
_TOKEN_SOURCES = {
    "bot_token": "Install the app, then copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions.",
    "app_token": "Generate an App-Level Token (xapp-…) with the scope connections:write under Basic Information.",
}
_BAD_TOKEN = re.compile(r"invalid_auth|not_authed|account_inactive|token_(revoked|expired)|not_allowed_token_type")
_BAD_CONTENT = re.compile(r"invalid_blocks.*|msg_(blocks_)?too_long|markdown_text_conflict|invalid_arguments|no_text")
_PASSING = re.compile(r"rate_?limited|service_unavailable|request_timeout|team_added_to_org|org_login_required")
_AMBIGUOUS = re.compile(r"internal_error|fatal_error")


class Api:
    def __init__(self, keys: SlackKeys) -> None:
        self.tokens = {key: getattr(keys, key).get_secret_value().strip() for key in _TOKEN_SHAPES}
        self.custom_url = keys.api_url
        self._url = (keys.api_url or API_URL).rstrip("/")
        self._scopes: set[str] | None = None
        self._token_refusal: asyncio.Future[str] | None = None

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return network.session(timeout=TIMEOUT)

    def check_token_shapes(self, *keys: str) -> None:
        """Before any call, since a token may be some other service's secret."""
        for key in keys or self.tokens:
            if not re.fullmatch(_TOKEN_SHAPES[key], self.tokens[key]):
                raise Misconfigured(f"[slack] {key} does not look like one. {_TOKEN_SOURCES[key]}")

    async def token_refusal(self) -> str:
        """Waits until Slack refuses a token in any call, and says how to mend that."""
        self._token_refusal = asyncio.get_running_loop().create_future()
        return await self._token_refusal

    async def read(self, method: str, **arguments: Any) -> Json:
        """For methods that take no JSON."""
        return await self._call(method, _FORM, urlencode(arguments))

    async def write(self, method: str, **arguments: Any) -> Json:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await self._call(method, _JSON, json.dumps(given))

    async def post(self, method: str, thread: str | None, *, is_copy: bool, **arguments: Any) -> Json:
        """A copy's thread lives on elsewhere when its root is deleted here, so the copy then goes in the channel."""
        with unless_refused(*(NO_THREAD, "cannot_reply_to_message") if is_copy and thread else ()):
            return await self.write(method, thread_ts=thread, **arguments)
        return await self.write(method, **arguments)

    async def pages(self, method: str, **arguments: Any) -> AsyncIterator[Json]:
        while True:
            yield (page := await self.read(method, **arguments))
            if not (cursor := next_cursor(page, arguments)):
                return
            arguments["cursor"] = cursor

    async def message(self, channel: str, ts: str, root: str | None = None) -> Json | None:
        """`root` is that of its thread, which Slack lists too."""
        span = {"oldest": ts, "latest": ts, "inclusive": 1, "limit": 2}
        page = await self.read("conversations.replies", channel=channel, ts=root or ts, **span)
        return next((message for message in page.get("messages", ()) if message.get("ts") == ts), None)

    async def scopes(self) -> set[str] | None:
        """The bot token's, which Slack tells only in a header of each response."""
        if self._scopes is None:
            await self.read("auth.test")
        return self._scopes

    async def socket_url(self) -> str:
        return str((await self._call("apps.connections.open", _FORM, "", "app_token"))["url"])

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def _call(self, method: str, content_type: str, content: str, token_key: str = "bot_token") -> Json:
        headers = {"Authorization": f"Bearer {self.tokens[token_key]}", "Content-Type": content_type}
        with network_errors("Slack"):
            async with self.session.post(f"{self._url}/{method}", data=content.encode(), headers=headers) as response:
                data = await response.read()
        if response.status != 200:
            raise http_error(response.status, response.headers)
        try:
            body: Json = {**json.loads(data)}
        except MALFORMED:
            raise OutcomeUnknown("Slack's response was unreadable") from None
        if body.get("ok"):
            if token_key == "bot_token" and (listed := response.headers.get("x-oauth-scopes")) is not None:
                self._scopes = {scope.strip() for scope in listed.split(",")}
            return body
        if not (code := str(body.get("error", ""))):
            raise http_error(response.status, response.headers)
        if _BAD_TOKEN.fullmatch(code) or (token_key, code) == ("app_token", "missing_scope"):
            advice = f"Slack refused [slack] {token_key} ({code}). {_TOKEN_SOURCES[token_key]}"
            if self._token_refusal and not self._token_refusal.done():
                self._token_refusal.set_result(advice)
            raise RetryLater(advice)  # replies wait for a new token
        raise _api_error(code, body)


def next_cursor(page: Json, asked: Json) -> str | None:
    """A page that points to itself is the last."""
    cursor: str | None = page.get("response_metadata", {}).get("next_cursor")
    return cursor if cursor and cursor != asked.get("cursor") else None


def http_error(status: int, headers: Mapping[str, str]) -> SendError:
    if status == 429:
        after = headers.get("Retry-After", "")
        return RetryLater("rate limited", float(after) if after.replace(".", "", 1).isdecimal() else None)
    # Slack refuses with status 200, so any other comes from something in between.
    return OutcomeUnknown(f"HTTP {status} from Slack")


def _api_error(code: str, body: Json) -> SendError:
    if _PASSING.fullmatch(code):
        return RetryLater(code)
    if _AMBIGUOUS.fullmatch(code):
        return OutcomeUnknown(code)
    if _BAD_CONTENT.fullmatch(code):
        return FormatRejected(code)
    needed = body.get("needed")
    return Refusal(f"{code}: add the scope {needed} and reinstall the app" if needed else code, code)
