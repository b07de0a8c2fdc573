"""A scripted OpenAI-compatible endpoint that refuses what strict providers refuse."""

import asyncio
import itertools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

KEY = "sk-test-0123456789abcdefghij"
MESSAGE_KEYS = {"role", "content", "tool_calls", "tool_call_id", "reasoning_content"}
BACKGROUND = re.compile(r"^\[Background from the chat software\]\n(.*?)\n\[End of background\]\n*", re.M | re.S)
TIME = re.compile(r"^\[(\d\d:\d\d|(It is now )?\w+ [\d-]+ \d\d:\d\d [^\]\n]+)\](\n+|$)", re.M)

Json = dict[str, Any]
Part = str | asyncio.Event


@dataclass
class Reply:
    """`parts` are streamed in order: a string is sent as text, and an `asyncio.Event` is waited for."""

    parts: list[Part] = field(default_factory=list)
    calls: list[tuple[str, Json | str]] = field(default_factory=list)  # (name, arguments as a dict or as raw text)
    reasoning: str = ""
    finish: str | None = "stop"  # None ends the stream without one
    status: int = 200
    error: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)
    mid_call: asyncio.Event | None = None  # waited for between a call's name and its arguments
    raw: list[bytes | asyncio.Event] | None = None  # bytes to send in place of all the above


def says(*parts: Part, **more: Any) -> Reply:
    return Reply(list(parts), **more)


def calls(name: str, arguments: Json | str | None = None, *parts: Part, **more: Any) -> Reply:
    return Reply(list(parts), calls=[(name, {} if arguments is None else arguments)], **more)


def fails(status: int, error: str = "", **more: Any) -> Reply:
    """A plain 400 is one that no smaller request would mend. With other words, the bot tries leaving things out."""
    error = error or ("scripted failure: could not parse the JSON body" if status == 400 else "scripted failure")
    return Reply(status=status, error=error, **more)


def as_said(message: Json) -> Any:
    """A message's content without the times and the background that the bot adds."""

    def plain(text: str) -> str:
        return TIME.sub("", BACKGROUND.sub("", text))

    content = message["content"]
    if message["role"] != "user":
        return content
    if isinstance(content, str):
        return plain(content)
    return [part | {"text": plain(part["text"])} if "text" in part else part for part in content]


def last_user_text(body: Json) -> str:
    content = next(as_said(message) for message in reversed(body["messages"]) if message["role"] == "user")
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


class FakeModel:
    """Plays `script` in order, then asks `respond(body)`, which by default repeats the last line of the question."""

    def __init__(self) -> None:
        self.script: list[Reply] = []
        self.respond: Callable[[Json], Reply] = lambda body: says(f"Re: {last_user_text(body).splitlines()[-1]}")
        self.requests: list[Json] = []
        self.refused: list[str] = []  # malformed requests; the fixture fails a test that leaves any
        self.in_flight = 0
        self.connections: set[object] = set()
        self.context_characters = 10**9
        self._call_ids = itertools.count(1)

    def will(self, *replies: Reply | str) -> None:
        self.script += [says(reply) if isinstance(reply, str) else reply for reply in replies]

    def heard(self, request: int = -1) -> list[tuple[str, Any]]:
        """One request's messages, without the system prompt, as (role, content). See `as_said`."""
        return [(message["role"], as_said(message)) for message in self.requests[request]["messages"][1:]]

    def briefing(self, request: int = -1) -> str:
        """One request's system prompt, and its background on the person."""
        system, *others = (message["content"] for message in self.requests[request]["messages"])
        return "\n".join(
            [system, *(note for text in others if isinstance(text, str) for note in BACKGROUND.findall(text))]
        )

    def settings(self) -> Json:
        return {"base_url": self.url, "name": "scripted", "api_key": KEY}

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 << 20)
        app.add_routes([web.post("/v1/chat/completions", self._complete)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.requests.append(body)
        self.connections.add(request.protocol)
        if problem := _malformed(body["messages"]):
            self.refused.append(problem)
            reply = fails(400, problem)
        elif request.headers.get("Authorization") != f"Bearer {KEY}":
            reply = fails(401, "bad key")
        elif sum(len(str(message["content"])) for message in body["messages"]) > self.context_characters:
            reply = fails(400, "context_length_exceeded")
        else:
            reply = self.script.pop(0) if self.script else self.respond(body)
        if reply.status != 200:
            error = {"message": f"{reply.error}, with {request.headers.get('Authorization')}"}
            return web.json_response({"error": error}, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        self.in_flight += 1
        try:
            await response.prepare(request)
            for piece in self._pieces(reply) if reply.raw is None else reply.raw:
                await (piece.wait() if isinstance(piece, asyncio.Event) else response.write(piece))
        except ConnectionError:
            pass
        finally:
            self.in_flight -= 1
        return response

    def _pieces(self, reply: Reply) -> Iterator[bytes | asyncio.Event]:
        yield event({"role": "assistant", "content": ""})
        if reply.reasoning:
            yield event({"reasoning_content": reply.reasoning})
        for part in reply.parts:
            yield event({"content": part}) if isinstance(part, str) else part
        for index, (name, arguments) in enumerate(reply.calls):
            opening = {"index": index, "id": f"call_{next(self._call_ids)}", "function": {"name": name}}
            yield event({"tool_calls": [opening]})
            if reply.mid_call:
                yield reply.mid_call
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield event({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
        if reply.finish:
            yield event({}, "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish)
            yield b'data: {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}\n\ndata: [DONE]\n\n'


def event(delta: Json, finish: str | None = None) -> bytes:
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n".encode()


def _malformed(messages: list[Json]) -> str | None:
    unanswered: list[str] = []
    for message in messages:
        if message.keys() - MESSAGE_KEYS:
            return f"unknown keys in {message}"
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a result without a call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [call["id"] for call in message.get("tool_calls", ())]
            if message["role"] == "assistant" and not (unanswered or message["content"].strip()):
                return "an empty assistant message"
    return "a call without a result" if unanswered else None
