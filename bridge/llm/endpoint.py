"""One streamed request to a model, in whichever wire format it speaks."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import aiohttp

from bridge.config.schema import Limits, Model
from bridge.llm.events import EventStream
from bridge.llm.failures import ModelError, refusal
from bridge.llm.formats import format_for
from bridge.llm.formats.base import EventParser
from bridge.llm.lessons import Lessons
from bridge.llm.messages import BYTES_PER_TOKEN
from bridge.llm.request import ModelRequest, encode
from bridge.llm.response import MOST_CHARACTERS, Response, TokenUsage
from turnreply import Failure

DEFAULT_CONTEXT_TOKENS = 64_000
USAGE_WAIT = 2  # seconds from the finish reason to the usage figures
CLOSE_WAIT = 0.05  # from the last event to the end of the body, without which the connection cannot be used again
PROBLEM_BYTES = 4096
TOKENS_PER_PRICE = 1_000_000
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


@dataclass
class Endpoint:
    label: str  # its name in the config
    model: Model
    embedded: bool = False
    cooling_until: float = 0
    lessons: Lessons = field(default_factory=Lessons)

    def __post_init__(self) -> None:
        self.format = format_for(self.model)

    @property
    def takes_tools(self) -> bool:
        return self.model.tools

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens or DEFAULT_CONTEXT_TOKENS

    @cached_property
    def _target(self) -> dict[str, Any]:
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        headers |= self.format.headers(self.model.api_key.get_secret_value())
        if self.embedded:
            headers["Connection"] = "close"  # its server drops a connection after each stream
        return {"url": self.format.url(), "headers": headers, "allow_redirects": False}

    async def body(self, request: ModelRequest) -> dict[str, Any]:
        parameters = {key: value for key, value in self.model.parameters.items() if key not in request.omitted}
        body = self.format.body(request, await request.files(), parameters | request.parameters)
        return {key: value for key, value in body.items() if key not in request.omitted}

    async def stream(self, http: aiohttp.ClientSession, request: ModelRequest, limits: Limits, into: Response) -> None:
        data = await encode(await self.body(request))
        into.billable = True
        try:
            async with asyncio.timeout(limits.first_token_seconds) as patience, await self._post(http, data) as answer:
                if answer.status != 200:
                    into.billable = False
                    raise refusal(answer.status, await _problem(answer), answer.headers.get("Retry-After", ""))
                await self._read(answer, self.format.parser(into), patience, limits.stall_seconds)
        except (aiohttp.ClientError, OSError) as error:
            into.billable &= not isinstance(error, aiohttp.ClientConnectorError)
            if not into.finish:
                silent = patience.expired()
                reason = ("the stream stalled" if into.size else "no first token") if silent else repr(error)
                raise ModelError(Failure.UNAVAILABLE, reason, timed_out=silent) from None
        if into.finish in (None, "error"):
            raise ModelError(Failure.UNAVAILABLE, "the stream ended without a finish reason")

    def charge(self, request: ModelRequest, response: Response) -> dict[str, float]:
        """For the request's step: the provider's figures, or an estimate if the request ended before they came."""
        if not (response.usage or response.billable):
            return {}
        usage = response.usage or TokenUsage(request.estimate_tokens(), -(-response.size // BYTES_PER_TOKEN))
        cost = (usage.tokens_in * self.model.price_in + usage.tokens_out * self.model.price_out) / TOKENS_PER_PRICE
        return {
            "tokens_in": usage.tokens_in,
            "tokens_cached": usage.cached,
            "tokens_out": usage.tokens_out,
            "cost": cost,
        }

    async def _read(
        self, answer: aiohttp.ClientResponse, parser: EventParser, patience: asyncio.Timeout, stall: float
    ) -> None:
        loop, events, into, add = asyncio.get_running_loop(), EventStream(), parser.into, parser.add
        async for chunk in answer.content.iter_any():
            before, finished = into.size, into.finish
            try:
                for event in events.feed(chunk):
                    add(event)
            except MALFORMED:
                raise self._malformed() from None
            if events.done or parser.done:
                break
            if into.size > MOST_CHARACTERS:
                into.finish = "length"
                return
            if into.size > before or into.finish != finished:  # keep-alive comments are no progress
                patience.reschedule(loop.time() + (USAGE_WAIT if into.finish else stall))
                into.on_change()
        else:
            try:
                for event in events.close():
                    add(event)
            except MALFORMED:
                raise self._malformed() from None
        if events.done:
            parser.said_done()
        if into.finish and not answer.content.is_eof():
            patience.reschedule(loop.time() + CLOSE_WAIT)
            await answer.content.readany()

    def _malformed(self) -> ModelError:
        return ModelError(Failure.UNAVAILABLE, f'the response is not in the "{self.format.name}" format')

    async def _post(self, http: aiohttp.ClientSession, data: list[bytes]) -> aiohttp.ClientResponse:
        try:
            return await http.post(**self._carrying(data))
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError):
            # The server had closed the kept-alive connection, which is no fault of the model.
            return await http.post(**self._carrying(data))

    def _carrying(self, pieces: list[bytes]) -> dict[str, Any]:
        if len(pieces) == 1:
            return self._target | {"data": pieces[0]}
        length = {"Content-Length": str(sum(map(len, pieces)))}  # not every server takes a chunked body
        return self._target | {"data": _in_turn(pieces), "headers": self._target["headers"] | length}


async def _in_turn(pieces: list[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece
        await asyncio.sleep(0)


async def _problem(answer: aiohttp.ClientResponse) -> str:
    try:
        body = await answer.content.readexactly(PROBLEM_BYTES)
    except asyncio.IncompleteReadError as short:
        body = short.partial
    return body.decode(errors="replace")
