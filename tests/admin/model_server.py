"""A model server that lists its models, may say what its window is, and acts on `doctor`'s questions."""

import json

import pytest
from aiohttp import web

from chatbridge_testkit.model import event

DONE = b"data: [DONE]\n\n"


class ModelServer:
    def __init__(self):
        self.pages = {}  # JSON for a GET, by path
        self.gets, self.requests, self.recordings = [], [], []
        self.refuses = lambda body: None  # a status and its words
        self.thought = {}  # sent with each answer
        self.calls_tools, self.window, self.voice_status = True, 10**9, 200

    def settings(self):
        return {"base_url": f"{self.url}/v1", "name": "m"}

    async def get(self, request):
        self.gets.append(request)
        return web.json_response(self.pages[request.path]) if request.path in self.pages else web.Response(status=404)

    async def transcribe(self, request):
        self.recordings.append((await request.post())["file"].file.read())
        return web.json_response({"text": ""}, status=self.voice_status)

    async def complete(self, request):
        self.requests.append(body := await request.json())
        if refusal := self.refuses(body):
            return web.json_response({"error": {"message": refusal[1]}}, status=refusal[0])
        delta, finish = {"content": "ready"}, "stop"
        if self.calls_tools and "tools" in body and "blue locker" in str(body["messages"][-1]):
            call = {"index": 0, "id": "c1", "function": {"name": "locker_code", "arguments": '{"locker": "blue"}'}}
            delta, finish = {"tool_calls": [call]}, "tool_calls"
        usage = {"choices": [], "usage": {"prompt_tokens": self._read(body["messages"]), "completion_tokens": 5}}
        stream = event(self.thought) + event(delta, finish) + f"data: {json.dumps(usage)}\n\n".encode() + DONE
        return web.Response(body=stream, content_type="text/event-stream")

    def _read(self, messages):
        """As Ollama does: the oldest messages are dropped, and a last one that is too long is cut."""
        texts = (message["content"] if isinstance(message["content"], str) else "" for message in messages)
        system, *sizes = (len(text) // 4 + 4 for text in texts)
        while len(sizes) > 1 and system + sum(sizes) > self.window:
            del sizes[0]
        return min(system + sum(sizes), self.window)


@pytest.fixture
async def server():
    fake, app = ModelServer(), web.Application()
    app.router.add_post("/v1/chat/completions", fake.complete)
    app.router.add_post("/v1/audio/transcriptions", fake.transcribe)
    app.router.add_post("/api/show", fake.get)
    app.router.add_get("/{path:.*}", fake.get)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    fake.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield fake
    await runner.cleanup()
