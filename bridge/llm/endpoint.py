"""One streamed request to a model, in whichever wire format it speaks."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import aiohttp

from bridge.config.schema import Limits, Model
from bridge.llm import prices
from bridge.llm.binding import without_stale_reasoning
from bridge.llm.events import EventStream
from bridge.llm.failures import ModelError, refusal
from bridge.llm.formats import format_for
from bridge.llm.formats.base import EventParser
from bridge.llm.lessons import Lessons
from bridge.llm.messages import BYTES_PER_TOKEN, with_notices_apart
from bridge.llm.request import EncodedBody, Files, ModelRequest
from bridge.llm.response import MOST_CHARACTERS, Response, TokenUsage
from bridge.llm.resting import Resting
from channels.errors import MALFORMED
from turnreply import Failure

DEFAULT_CONTEXT_TOKENS = 64_000
USAGE_WAIT = 2  # seconds from the finish reason to the usage figures
CLOSE_WAIT = 0.05  # from the last event to the end of the body, without which the connection cannot be used again
LONGEST_REST = 1.5  # between two looks at a stream
LARGE_BATCH = 64_000  # bytes; a stream that is so fast could fill aiohttp's buffer during a rest, and stop
OFF_LOOP_AT = 2000  # messages; the body for more is made in a thread
PROBLEM_BYTES = 4096
GATEWAY_TIMEOUTS = (504, 524)  # the model behind may have done the work all the same

# Held from before a request's pictures are loaded until they have been sent.
PictureSlot = Callable[[], AbstractAsyncContextManager[None]]


@dataclass
class Endpoint:
    label: str  # its name in the config
    model: Model
    embedded: bool = False
    cooling_until: float = 0
    lessons: Lessons = field(default_factory=Lessons)

    def __post_init__(self) -> None:
        self.format, self._resting = format_for(self.model), Resting()

    @property
    def takes_tools(self) -> bool:
        return self.model.tools

    @property
    def context_tokens(self) -> int:
        known = prices.known(self.model)
        return self.model.context_tokens or (known and known.context_tokens) or DEFAULT_CONTEXT_TOKENS

    @cached_property
    def _target(self) -> dict[str, Any]:
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        headers |= self.format.headers(self.model.api_key.get_secret_value())
        if self.embedded:
            headers["Connection"] = "close"  # its server drops a connection after each stream
        return {"url": self.format.url(), "headers": headers, "allow_redirects": False}

    async def body(self, request: ModelRequest, into: Response) -> dict[str, Any]:
        files = await request.files()
        if len(request.messages) > OFF_LOOP_AT:
            return await asyncio.to_thread(self._body, request, files, into)
        return self._body(request, files, into)

    def _body(self, request: ModelRequest, files: Files, into: Response) -> dict[str, Any]:
        request = replace(request, messages=with_notices_apart(request.messages))
        if self.format.binds_reasoning:
            request, into.prefix = without_stale_reasoning(request, files, self.format.state_of)
        parameters = {key: value for key, value in self.model.parameters.items() if key not in request.omitted}
        body = self.format.body(request, files, parameters | request.parameters)
        return {key: value for key, value in body.items() if key not in request.omitted}

    async def stream(
        self,
        http: aiohttp.ClientSession,
        request: ModelRequest,
        limits: Limits,
        into: Response,
        picture_slot: PictureSlot | None = None,
    ) -> None:
        async def post() -> aiohttp.ClientResponse:
            async with AsyncExitStack() as slot:
                if picture_slot:
                    patience.reschedule(None)  # the wait is not the model's fault
                    await slot.enter_async_context(picture_slot())
                body = EncodedBody(await self.body(request, into))
                into.billable = True
                patience.reschedule(asyncio.get_running_loop().time() + limits.first_token_seconds)
                middlewares = [self._resting.ask_to_close] if self._resting.wants_closing else None
                return await http.post(**self._carrying(body, slot), middlewares=middlewares)

        try:
            async with asyncio.timeout(None) as patience, await _once_more_if_closed(post) as answer:
                if answer.status != 200:
                    into.billable = answer.status in GATEWAY_TIMEOUTS
                    raise refusal(answer.status, await _problem(answer), answer.headers.get("Retry-After", ""))
                await self._read(answer, self.format.parser(into), patience, limits.stall_seconds)
        except (aiohttp.ClientError, OSError) as error:
            if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
                into.billable = False
            if not into.finish:
                silent = patience.expired()
                reason = ("the stream stalled" if into.size else "no first token") if silent else repr(error)
                raise ModelError(Failure.UNAVAILABLE, reason, timed_out=silent) from None
        if into.finish in (None, "error"):
            raise ModelError(Failure.UNAVAILABLE, "the stream ended without a finish reason")

    def charge(self, request: ModelRequest, response: Response) -> dict[str, float]:
        """For the request's step: the provider's figures, or an estimate if the request ended before they came."""
        usage = response.usage
        if not (usage or response.billable):
            return {}
        written = -(-response.size // BYTES_PER_TOKEN)
        if not usage:
            usage = TokenUsage(request.estimate_tokens(), written)
        elif not response.finish:  # the figures are those of the stream's start
            usage = usage._replace(tokens_out=max(usage.tokens_out, written))
        return {
            "tokens_in": usage.tokens_in,
            "tokens_out": usage.tokens_out,
            "tokens_cached": usage.cached,
            "cost": prices.cost_of(self.model, usage),
            "tokens_weighed": prices.weighed_tokens(self.model, usage),
        }

    async def _read(
        self, answer: aiohttp.ClientResponse, parser: EventParser, patience: asyncio.Timeout, stall: float
    ) -> None:
        loop, events, into = asyncio.get_running_loop(), EventStream(parser.decoder), parser.into
        began = rest = 0.0
        while chunk := await self._resting.next_batch(answer, rest, loop.time() - began):
            before, finished, rest = into.size, into.finish, 0
            self._parse(parser, events, chunk)
            if events.done or parser.done:
                break
            if into.size > MOST_CHARACTERS:
                into.finish = "length"
                return
            if into.size > before or into.finish != finished:  # keep-alive comments are no progress
                now = loop.time()
                patience.reschedule(now + (USAGE_WAIT if into.finish else stall))
                wanted_in, began = into.on_change(), began or now
                if not into.finish and len(chunk) < LARGE_BATCH:
                    rest = min(LONGEST_REST if wanted_in is None else wanted_in, LONGEST_REST, stall / 2)
        else:
            self._parse(parser, events, None)
        self._resting.note_stream(loop.time() - began if began else 0)
        if events.done:
            parser.said_done()
        if into.finish and not answer.content.is_eof():
            patience.reschedule(loop.time() + CLOSE_WAIT)
            await answer.content.readany()

    def _parse(self, parser: EventParser, events: EventStream, chunk: bytes | None) -> None:
        add = parser.add
        try:
            for event in events.close() if chunk is None else events.feed(chunk):
                add(event)
        except MALFORMED:
            raise ModelError(Failure.UNAVAILABLE, f'the response is not in the "{self.format.name}" format') from None
        except ModelError as error:
            if not (parser.into.size or error.failure is Failure.UNAVAILABLE):  # a refusal, only sent with 200
                parser.into.billable = False
            raise

    def _carrying(self, body: EncodedBody, slot: AsyncExitStack) -> dict[str, Any]:
        if not body.pictures:
            return self._target | {"data": body.texts[0]}

        async def pieces() -> AsyncIterator[bytes]:
            async for piece in body.pieces():
                yield piece
            await slot.aclose()

        length = {"Content-Length": str(body.size)}  # not every server takes a chunked body
        return self._target | {"data": pieces(), "headers": self._target["headers"] | length}


async def _once_more_if_closed(post: Callable[[], Awaitable[aiohttp.ClientResponse]]) -> aiohttp.ClientResponse:
    try:
        return await post()
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError):
        # The server had closed the kept-alive connection, which is no fault of the model.
        return await post()


async def _problem(answer: aiohttp.ClientResponse) -> str:
    try:
        body = await answer.content.readexactly(PROBLEM_BYTES)
    except asyncio.IncompleteReadError as short:
        body = short.partial
    return body.decode(errors="replace")
