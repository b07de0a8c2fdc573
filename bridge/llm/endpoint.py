"""One streamed request to an OpenAI-compatible endpoint."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import aiohttp
from yarl import URL

from bridge.config.schema import Limits, Model
from bridge.llm.failures import ModelError, refusal
from bridge.llm.request import encode
from bridge.llm.response import MOST_CHARACTERS, Response
from turnreply import Failure

DEFAULT_CONTEXT_TOKENS = 64_000
LONGEST_LINE = 8 * MOST_CHARACTERS
USAGE_WAIT = 2  # seconds from the finish reason to the usage figures
CLOSE_WAIT = 0.05  # from the last event to the end of the body, without which the connection cannot be used again
PROBLEM_BYTES = 4096


@dataclass
class Endpoint:
    label: str  # its name in the config
    model: Model
    embedded: bool = False
    cooling_until: float = 0
    takes_tools: bool = field(init=False)

    def __post_init__(self) -> None:
        self.takes_tools = self.model.tools

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens or DEFAULT_CONTEXT_TOKENS

    @cached_property
    def _request(self) -> dict[str, Any]:
        url = URL(f"{self.model.base_url}/chat/completions")
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        if key := self.model.api_key.get_secret_value():
            headers["Authorization"] = f"Bearer {key}"
        if self.embedded:
            headers["Connection"] = "close"  # its server drops a connection after each stream
        return {"url": url, "headers": headers, "allow_redirects": False}

    async def stream(self, http: aiohttp.ClientSession, body: dict[str, Any], limits: Limits, into: Response) -> None:
        fixed = {"model": self.model.name, "stream": True, "stream_options": {"include_usage": True}}
        data = await encode(fixed | self.model.parameters | body)
        try:
            async with asyncio.timeout(limits.first_token_seconds) as patience, await self._post(http, data) as answer:
                if answer.status != 200:
                    raise refusal(answer.status, await _problem(answer), answer.headers.get("Retry-After", ""))
                await _read(answer, into, patience, limits.stall_seconds)
        except (aiohttp.ClientError, OSError) as error:
            if not into.finish:
                silent = patience.expired()
                reason = ("the stream stalled" if into.size else "no first token") if silent else repr(error)
                raise ModelError(Failure.UNAVAILABLE, reason, timed_out=silent) from None
        if into.finish in (None, "error"):
            raise ModelError(Failure.UNAVAILABLE, "the stream ended without a finish reason")

    async def _post(self, http: aiohttp.ClientSession, data: list[bytes]) -> aiohttp.ClientResponse:
        try:
            return await http.post(**self._carrying(data))
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError):
            # The server had closed the kept-alive connection, which is no fault of the model.
            return await http.post(**self._carrying(data))

    def _carrying(self, pieces: list[bytes]) -> dict[str, Any]:
        if len(pieces) == 1:
            return self._request | {"data": pieces[0]}
        length = {"Content-Length": str(sum(map(len, pieces)))}  # not every server takes a chunked body
        return self._request | {"data": _in_turn(pieces), "headers": self._request["headers"] | length}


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


async def _read(answer: aiohttp.ClientResponse, into: Response, patience: asyncio.Timeout, stall: float) -> None:
    loop = asyncio.get_running_loop()
    rest = bytearray()
    async for chunk in answer.content.iter_any():
        rest += chunk
        if len(rest) > LONGEST_LINE:
            raise ModelError(Failure.UNAVAILABLE, "the response is not a stream of events")
        if b"\n" not in chunk or rest.startswith(b"{"):
            continue
        *lines, last = bytes(rest).split(b"\n")
        rest[:] = last
        before, finished = into.size, into.finish
        if into.add_lines(lines):
            if into.finish and not answer.content.is_eof():
                patience.reschedule(loop.time() + CLOSE_WAIT)
                await answer.content.readany()
            return
        if into.size > MOST_CHARACTERS:
            into.finish = "length"
            return
        if into.size > before or into.finish != finished:  # keep-alive comments are no progress
            patience.reschedule(loop.time() + (USAGE_WAIT if into.finish else stall))
            into.on_change()
    if rest.startswith(b"{"):  # a server that does not stream
        into.add_json(bytes(rest))
    else:
        into.add_lines([bytes(rest)])
