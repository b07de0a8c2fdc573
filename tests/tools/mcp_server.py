"""A real MCP server, which keeps its traces in the working folder. With a port, it serves streamable HTTP."""

import asyncio
import base64
import json
import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http import EventStore
from starlette.responses import Response


class Server(MCPServer):
    async def list_tools(self):
        tools = await super().list_tools()
        for tool in tools:
            if tool.name in os.environ.get("NEED_TASKS", "").split():
                tool.execution = types.ToolExecution(task_support="required")
        return tools


server = Server("sample", instructions=os.environ.get("INSTRUCTIONS"), log_level="ERROR")
READS = types.ToolAnnotations(read_only_hint=True)
meeting = asyncio.Barrier(2)


def trace(name, line):
    with open(name, "a") as file:
        print(line, file=file)


@server.tool(annotations=READS)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
async def write(text: str, then: str = "return") -> str:
    trace("written", text)
    if then == "die soon":
        await asyncio.sleep(0.3)  # its answer's stream has begun
    if then.startswith("die"):
        os._exit(9)
    if then == "hang":
        await asyncio.Event().wait()
    return "saved"


@server.tool(annotations=READS)
async def meet(name: str) -> str:
    await meeting.wait()
    return f"{name} met"


@server.tool(annotations=READS)
def repeat(text: str, times: int) -> str:
    return text * times


@server.tool(annotations=READS)
def fail() -> str:
    raise ToolError("the printer is on fire")


@server.tool(annotations=READS)
def environment() -> str:
    print("my environment:", dict(os.environ).get("API_KEY"), file=sys.stderr, flush=True)
    return json.dumps(dict(os.environ))


@server.tool(annotations=READS)
def mixed() -> types.CallToolResult:
    return types.CallToolResult(
        content=[
            types.ImageContent(data="QUJD", mime_type="image/png"),
            types.ResourceLink(name="report", uri="file:///report.pdf"),
            types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///a.txt", text="inside a")),
            types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///b.bin", blob="QUJD")),
        ],
        structured_content={"total": 3},
    )


@server.tool(annotations=READS)
def media(size: int, as_text: bool = False) -> types.CallToolResult:
    """Like read_media_file of the reference filesystem server, which repeats its content as the structured result."""
    picture = types.ImageContent(data=base64.b64encode(b"PNG" * size).decode(), mime_type="image/png")
    copy = {"content": [picture.model_dump(by_alias=True, exclude_none=True)]}
    content = types.TextContent(text=json.dumps(copy)) if as_text else picture
    return types.CallToolResult(content=[content], structured_content=copy)


@server.tool(annotations=READS)
async def toil(steps: int, context: Context, then: str = "return") -> str:
    for step in range(steps):
        await context.report_progress(step, steps)
        await asyncio.sleep(0.1)
    if then == "hang":
        await asyncio.Event().wait()
    return "finished"


@server.tool(annotations=READS)
async def grow(names: list[str], context: Context) -> str:
    for name in names:
        server.add_tool(saying(name), name, annotations=READS)
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()
    return "grown"


def saying(name):
    def say() -> str:
        return f"I am {name}"

    return say


@server.tool(annotations=READS)
def breed() -> str:
    """Start a process that ignores both its input and polite signals."""
    stubborn = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(120)"
    child = subprocess.Popen([sys.executable, "-c", stubborn], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    child.stdout.readline()
    trace("pids", child.pid)
    return "bred"


class Events(EventStore):
    """Gives events the ids by which a client tries to resume a stream."""

    async def store_event(self, stream_id, message):
        return uuid.uuid4().hex

    async def replay_events_after(self, last_event_id, send_callback):
        return None


async def serve_http(port):
    """The file `status` makes it a failing gateway. `older` makes it a server from before stateless MCP."""
    app = server.streamable_http_app(event_store=Events() if Path("resumable").exists() else None, retry_interval=50)

    async def front(scope, receive, send):
        headers, handler = dict(scope.get("headers", ())), app
        if scope["type"] == "http":
            if headers.get(b"authorization", b"").decode() != os.environ["EXPECTED"]:
                handler = Response(status_code=401)
            elif Path("status").exists():
                handler = Response(status_code=int(Path("status").read_text()))
            elif Path("older").exists() and headers.get(b"mcp-method") == b"server/discover":
                handler = Response(status_code=400)
        await handler(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    await uvicorn.Server(uvicorn.Config(front, log_level="critical")).serve([listener])


async def main():
    trace("pids", os.getpid())
    while Path("hold").exists():
        await asyncio.sleep(0.02)
    await (serve_http(int(sys.argv[1])) if sys.argv[1:] else server.run_stdio_async())


if __name__ == "__main__":
    asyncio.run(main())
