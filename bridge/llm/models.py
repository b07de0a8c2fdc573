"""Gets one response: picks the model, fails over, and retries passing failures."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from bridge.config.schema import DEFAULT, Limits
from bridge.llm.endpoint import Endpoint
from bridge.llm.failures import Culprit, ModelError
from bridge.llm.request import ModelRequest
from bridge.llm.response import Response
from bridge.llm.slots import FairSlots
from channels.backoff import Backoff
from turnreply import Failure

log = logging.getLogger(__name__)

COOL_OFF = 60
LONGEST_COOL_OFF = 3600

MakeRequest = Callable[[Endpoint], Awaitable[ModelRequest]]


@dataclass
class Caller:
    """On whose behalf calls are made. A turn shares it with its internal runs."""

    chat: str
    model: str
    steps: list[dict[str, Any]] = field(default_factory=list)  # each model and tool call, for `chatbridge why`

    def note(self, kind: str, name: str, began: float, result: str, **more: float) -> None:
        took = round(1000 * (time.time() - began))
        self.steps.append({"kind": kind, "name": name, "at": began, "ms": took, "result": result, **more})


class Models:
    def __init__(
        self, limits: Callable[[], Limits], http: aiohttp.ClientSession, endpoints: dict[str, Endpoint]
    ) -> None:
        self.endpoints = endpoints
        self._limits, self.http = limits, http
        self._slots = FairSlots(lambda: limits().model_calls)
        self._embedded_slots = FairSlots(lambda: 1)

    def first(self, name: str) -> Endpoint:
        return self.endpoints.get(name) or self.endpoints[DEFAULT]

    async def complete(self, caller: Caller, make_request: MakeRequest, into: Response) -> None:
        first = self.first(caller.model)
        left = [first, *(self.endpoints[name] for name in first.model.fallbacks if name in self.endpoints)]
        backoff, deadline, limits = Backoff(0.5, 5), None, self._limits()
        mute: set[str] = set()  # models that have used up the whole wait for a first token
        while True:
            errors = []
            # A model that is cooling off goes last, so it is still tried when no other is left.
            for endpoint in sorted(left, key=lambda candidate: candidate.cooling_until > time.monotonic()):
                try:
                    patience = _impatient(limits) if endpoint.label in mute else limits
                    return await self._attempt(caller, endpoint, make_request, into, patience)
                except ModelError as error:
                    if error.timed_out and not into.size:
                        mute.add(endpoint.label)
                    if error.failure in (Failure.OVERFLOW, Failure.FILTERED):
                        raise
                    if error.failure is not Failure.REJECTED:
                        endpoint.cooling_until = time.monotonic() + min(
                            max(COOL_OFF, error.after or 0), LONGEST_COOL_OFF
                        )
                    if not error.passing:
                        left.remove(endpoint)
                    errors.append(error)
            deadline = deadline or time.monotonic() + limits.retry_seconds
            delay = max(backoff.delay(), min((error.after or 0 for error in errors if error.passing), default=0))
            if not left or time.monotonic() + delay > deadline:
                raise errors[0]
            await asyncio.sleep(delay)

    async def _attempt(
        self, caller: Caller, endpoint: Endpoint, make_request: MakeRequest, into: Response, limits: Limits
    ) -> None:
        async with (self._embedded_slots if endpoint.embedded else self._slots).hold(caller.chat):
            request = await make_request(endpoint)
            into.clear()
            began, result = time.time(), "cancelled"
            try:
                await endpoint.stream(self.http, request, limits, into)
                result, endpoint.cooling_until = str(into.finish), 0
                return
            except ModelError as error:
                log.warning("Model %s failed: %s", endpoint.label, error)
                result = f"{error.failure}: {error}"
                if not (error.culprit is Culprit.TOOLS and request.tools):
                    raise
                endpoint.model = endpoint.model.model_copy(update={"tools": False})
            finally:
                caller.note("model", endpoint.label, began, result, **endpoint.charge(request, into))
        await self._attempt(caller, endpoint, make_request, into, limits)


def _impatient(limits: Limits) -> Limits:
    return limits.model_copy(update={"first_token_seconds": min(limits.first_token_seconds, limits.retry_seconds)})
