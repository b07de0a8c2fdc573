"""Calls the Bot API through aiogram, with plain dicts both ways, and translates its errors."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from typing import Any, cast

import aiohttp
from pydantic import Field

from channels import network
from channels.errors import ChatMoved, FormatRejected, OutcomeUnknown, Rejected, RetryLater, SendError, TokenRefused
from channels.messages import Chat
from channels.telegram import sdk
from channels.telegram.sdk import exceptions
from channels.telegram.spec import TelegramKeys

CONNECT_TIMEOUT = 10
CALL_TIMEOUT = 20
FILE_TIMEOUT = 180

JSON_HEADERS = {"Content-Type": "application/json"}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

TOKEN_SHAPE = re.compile(r"\d+:[\w-]+", re.ASCII)
# Telegram's 400s have no codes. One that is not known to be about the place gets its chance as plain text.
NOT_ABOUT_CONTENT = re.compile(
    r"not found|rights|can't be (edited|deleted)|file is too big|file_id|\b(TOPIC|CHAT|CHANNEL|PEER|MESSAGE_ID)_"
)


class RawMethod(sdk.TelegramMethod[Any]):
    """Any method, unvalidated. aiogram's models take exponential time on nested rich text, and fail on new types."""

    __returning__ = Any
    __response__ = sdk.Response[Any]  # pydantic caches it weakly, and would build it again after each collection
    method: str = Field(exclude=True)

    @property
    def __api_method__(self) -> str:  # type: ignore[override]
        return self.method


class RoutedSession(sdk.AiohttpSession):
    """Connects by the route that the whole program shares. aiogram's own would trust only certifi's certificates."""

    def __init__(self, api: sdk.TelegramAPIServer) -> None:
        sdk.BaseSession.__init__(self, api)
        self._session = None

    async def post_json(self, bot: sdk.Bot, method: str, fields: dict[str, Any], limits: aiohttp.ClientTimeout) -> Any:
        """Like `make_request`, without its method object and its form, which add half to the cost of a call."""
        body = _to_json({name: value for name, value in fields.items() if value is not None}).encode()
        session, url = await self.create_session(), self.api.api_url(bot.token, method)
        try:
            async with session.post(url, data=body, headers=JSON_HEADERS, timeout=limits) as response:
                text = await response.text("utf-8")
        except (TimeoutError, aiohttp.ClientError) as error:
            reason = "Request timeout error" if isinstance(error, TimeoutError) else f"{type(error).__name__}: {error}"
            raise exceptions.TelegramNetworkError(RawMethod(method=method), reason) from error
        with suppress(ValueError):
            match response.status, json.loads(text):
                case 200, {"ok": True, "result": result}:
                    return result
        return self.check_response(bot, RawMethod(method=method), response.status, text).result

    async def create_session(self) -> aiohttp.ClientSession:
        if self._session is None or self._session.closed:
            self._session = network.session()
        return self._session

    async def close(self) -> None:
        if self._session:
            await self._session.close()


class Transport:
    def __init__(self, keys: TelegramKeys) -> None:
        self._token = keys.token.get_secret_value()
        self._session = RoutedSession(sdk.TelegramAPIServer.from_base(keys.api_url) if keys.api_url else sdk.PRODUCTION)

    @cached_property
    def _bot(self) -> sdk.Bot:
        if not TOKEN_SHAPE.fullmatch(self._token):
            raise TokenRefused("it must look like 123456:ABC-def_789, with nothing before or after it")
        return sdk.Bot(self._token, self._session)

    async def call(self, method: str, within: float | None = None, /, **fields: Any) -> Any:
        bot = self._bot
        with self._translating():
            return await self._session.post_json(bot, method, fields, _timeout(within or CALL_TIMEOUT))

    async def upload(self, method: str, /, **fields: Any) -> Any:
        bot = self._bot
        with self._translating():
            return await bot(RawMethod(method=method, **fields), _file_timeout())

    async def download(self, file_id: str, limit: int) -> bytes:
        file = await self.call("getFile", file_id=file_id)
        content = io.BytesIO()  # which gives up its content without a copy
        with self._translating():
            url = self._session.api.file_url(self._token, file["file_path"])
            async with aclosing(self._session.stream_content(url, timeout=_file_timeout())) as chunks:
                async for chunk in chunks:
                    content.write(chunk)
                    if content.tell() > limit:
                        break
        return content.getvalue()

    async def close(self) -> None:
        await self._session.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Every URL holds the token, so it is cut from the text and the cause is left behind.
            reason = getattr(error, "message", None) or type(error).__name__
            raise _translate(error, reason.replace(self._token.partition(":")[2], "…")) from None


def _timeout(seconds: float) -> aiohttp.ClientTimeout:
    """A limit of its own on connecting proves that nothing was sent."""
    return aiohttp.ClientTimeout(total=seconds, connect=CONNECT_TIMEOUT)


def _file_timeout() -> int:
    return cast(int, _timeout(FILE_TIMEOUT))  # aiogram passes it on to aiohttp


def _translate(error: Exception, reason: str) -> SendError:
    match error:
        case exceptions.TelegramRetryAfter():
            return RetryLater("Too Many Requests", error.retry_after)
        case exceptions.TelegramMigrateToChat():
            return ChatMoved(Chat("telegram", str(error.migrate_to_chat_id)))
        case exceptions.TelegramUnauthorizedError():
            return TokenRefused("Telegram refuses it")
        case exceptions.TelegramBadRequest() if not NOT_ABOUT_CONTENT.search(reason):
            return FormatRejected(reason)
        case (
            exceptions.TelegramBadRequest()
            | exceptions.TelegramForbiddenError()
            | exceptions.TelegramNotFound()
            | exceptions.TelegramEntityTooLarge()
            | aiohttp.ClientResponseError(status=400 | 403 | 404)
            | UnicodeEncodeError()
        ):
            return Rejected(reason)
        case exceptions.TelegramNetworkError(
            __cause__=aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError()
        ):
            return RetryLater(reason)
        case exceptions.TelegramConflictError():
            return RetryLater(f"another program or a webhook is using this bot's token ({reason})")
    return OutcomeUnknown(reason)
