"""Gets a request past a model that refuses it, leaving out as little as it can."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bridge.llm.endpoint import Endpoint
from bridge.llm.failures import Culprit, ModelError
from bridge.llm.lessons import SMALLEST_WINDOW, Omission
from bridge.llm.messages import user
from bridge.llm.omissions import ALL_TOOLS, NO_EFFORT, OLD_STATE, blamed, candidates, without
from bridge.llm.request import ModelRequest, ToolSpec
from bridge.llm.response import Response
from turnreply import Failure

Send = Callable[[ModelRequest, Response], Awaitable[None]]

MOST_GUESSES = 8
MOST_PROBES = 16
PLAIN_TOOL = ToolSpec("ping", "Does nothing.", {"type": "object", "properties": {"text": {"type": "string"}}})

_ADVICE = {
    Culprit.PARAMETER: "refuses the parameter {name}, so requests go without it.",
    Culprit.EFFORT: 'refuses tools together with reasoning, so it is asked not to reason. Set api = "responses".',
    Culprit.STATE: "refused the reasoning that is stored from earlier turns, so that chat goes without it.",
    Culprit.CALLS: "refused the tool calls of earlier turns, so that chat goes without them.",
    Culprit.PICTURE: "refused a picture, so it was left out. If it takes none, set vision = false.",
    Culprit.BYTES: "refused a request for its size in bytes, so pictures were left out. A proxy may set that limit.",
    Culprit.TOOL: "refuses the tool {name}, so it is not offered. Check its schema, or remove it.",
    Culprit.TOOLS: "refuses tools, so none are offered. Enable them on its server, or set tools = false.",
    Culprit.BAD_CALL: "keeps writing tool calls that its provider refuses, so it was asked without tools.",
}


class ProbeAccepted(Exception):
    """Ends a probe at its first token."""


class Negotiation:
    """For one request to one model. What is left out is learnt only once the model has answered without it."""

    def __init__(self, endpoint: Endpoint, chat: str, request: ModelRequest, send: Send) -> None:
        self._endpoint, self._lessons, self._chat = endpoint, endpoint.lessons, chat
        self._request, self._send = request, send
        self._known: dict[Omission, Culprit] = {}
        if self._lessons.omissions:
            possible = [*candidates(endpoint, request), *([NO_EFFORT] if request.tools else [])]
            self._known = self._lessons.omitted_of(chat, possible)
        self._found: dict[Omission, Culprit] = {}  # each with the reason
        self._guesses = self._probes = self._bad_calls = 0
        self.sent = request

    @property
    def left_out(self) -> dict[Omission, Culprit]:
        return self._known | self._found

    async def send(self, into: Response) -> None:
        self.sent = without(self._request, self.left_out)
        await self._send(self.sent, into)

    async def concede(self, error: ModelError, *, blindly: bool) -> bool:
        """Whether there is something new to try. `blindly` allows a search where the error points at nothing."""
        if error.culprit in (None, Culprit.TOKENS) or self._probes:
            return False
        left = [omission for omission in candidates(self._endpoint, self.sent) if omission not in self.left_out]
        if error.culprit is Culprit.BYTES:
            pictures = [omission for omission in left if omission.culprit is Culprit.PICTURE]
            self._found |= dict.fromkeys(pictures[: (len(pictures) + 1) // 2], Culprit.BYTES)
            return bool(pictures)
        if error.culprit is Culprit.BAD_CALL:  # chance, so first it gets another go
            self._bad_calls += 1
            if self._bad_calls == 2:
                self._found[ALL_TOOLS] = Culprit.BAD_CALL
            return self._bad_calls <= 2
        guess = blamed(error, self.sent, left) or self._lessons.suspects_of(self._chat, left)
        if guess and self._guesses < MOST_GUESSES:
            self._guesses += 1
            self._found |= {omission: omission.culprit for omission in guess}
            return True
        if not blindly:
            return False
        found = await self._search(error)
        if await self._is_too_long(found, error):
            raise ModelError(Failure.OVERFLOW, error.detail, culprit=Culprit.TOKENS)
        if found is None:
            return False
        self._found = {omission: omission.culprit for omission in found}
        return True

    def learn(self) -> dict[str, str]:
        """Returns advice for the admins, by subject. It has none of the provider's words, which may quote a chat."""
        advice = {}
        for omission, reason in self._found.items():
            if reason is not Culprit.BAD_CALL:  # which says nothing about the next request
                self._lessons.learn(self._chat, omission, reason)
            name = "" if omission.culprit is Culprit.PICTURE else omission.name
            advice[f"{reason} {name}"] = _ADVICE[reason].format(name=name)
        return advice

    async def _search(self, error: ModelError) -> list[Omission] | None:
        """Bisects for the last thing that has to go, then for the one before it. None if leaving out all is no help."""
        self._found = {omission: reason for omission, reason in self._found.items() if omission == NO_EFFORT}
        needed = list(self._found)
        rest = [omission for omission in candidates(self._endpoint, self._request) if omission not in self._known]
        while not await self._takes([*needed, *rest], error):
            if OLD_STATE not in rest:
                return None
            rest.remove(OLD_STATE)  # some providers refuse a request for the lack of it
        low = 0  # which is no omission at all, since the refusal may have been chance
        while True:
            high = len(rest)
            while low < high and self._probes < MOST_PROBES:
                middle = (low + high) // 2
                if await self._takes([*needed, *rest[:middle]], error):
                    high = middle
                else:
                    low = middle + 1
            if low < high or not high:
                return [*needed, *rest[:high]]
            needed.append(rest[high - 1])
            rest, low = rest[: high - 1], 1
            if not rest or await self._takes(needed, error):
                return needed

    async def _is_too_long(self, found: list[Omission] | None, error: ModelError) -> bool:
        """Length is the cause if a short request passes. Leaving out tools then helps only by making room."""
        request = without(self._request, self._known)
        blames_tools = any(omission.culprit in (Culprit.TOOL, Culprit.TOOLS) for omission in found or ())
        if (size := request.estimate_tokens()) <= SMALLEST_WINDOW or not (found is None or blames_tools):
            return False
        if not await self._accepts(replace(request, messages=[user("Hello")]), error):
            return False
        # Harmless words of the same length would pass if the refusal were of what was said.
        return blames_tools or not await self._accepts(replace(request, messages=[user("word " * size)]), error)

    async def _takes(self, omissions: list[Omission], refused: ModelError) -> bool:
        request = without(self._request, {*self._known, *omissions})
        if self._request.tools and not request.tools and ALL_TOOLS not in {*self._known, *omissions}:
            request = replace(request, tools=[PLAIN_TOOL])  # tells "no tools" from "none of these"
        return await self._accepts(request, refused)

    async def _accepts(self, request: ModelRequest, refused: ModelError) -> bool:
        self._probes += 1
        response = Response()
        response.on_change = _accept
        try:
            await self._send(request, response)
        except ProbeAccepted:
            pass
        except ModelError as error:
            if error.failure not in (Failure.REJECTED, refused.failure):
                raise
            return error.culprit is Culprit.BAD_CALL
        return True


def _accept() -> None:
    raise ProbeAccepted
