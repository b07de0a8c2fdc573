"""What the tests of tools share: the sample MCP server over each transport, and ways to see what the model got."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chatbridge_testkit.model import Reply
from chatbridge_testkit.waiting import until

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))
TOKEN = "mcp-token-0123456789abcdef"


class Sample:
    def __init__(self, folder, transport):
        self.folder, self.transport, self.port, self._process = folder, transport, 0, None

    def table(self, **more):
        if self.transport == "stdio":
            return {"command": sys.executable, "args": [SCRIPT]} | more
        return {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}} | more

    def lines(self, name):
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []

    async def start(self):
        """Over stdio, that is the bot's job."""
        if self.transport == "older http":
            (self.folder / "older").touch()
        if self.transport != "stdio":
            options = {"cwd": self.folder, "env": {"EXPECTED": f"Bearer {TOKEN}"}, "stdout": subprocess.PIPE}
            self._process = await asyncio.create_subprocess_exec(sys.executable, SCRIPT, str(self.port), **options)
            self.port = int(await self._process.stdout.readline())

    async def stop(self):
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()

    async def crash(self):
        pid = int(self.lines("pids")[-1])
        os.kill(pid, signal.SIGKILL)
        await until(lambda: not is_running(pid))


@pytest.fixture
async def sample(request, tmp_path):
    server = Sample(tmp_path, getattr(request, "param", "stdio"))
    await server.start()
    yield server
    await server.stop()


def over(*transports):
    return pytest.mark.parametrize("sample", transports, indirect=True)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def offered(model, request=-1):
    return {tool["function"]["name"]: tool["function"] for tool in model.requests[request].get("tools", ())}


def results(model):
    """Those of the latest round, in the order of its calls."""
    messages = model.requests[-1]["messages"]
    by_id = {message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"}
    return [by_id[call["id"]] for call in [m for m in messages if "tool_calls" in m][-1]["tool_calls"]]


async def converse(bot, model, *replies, person=1):
    """One message in private, which the model meets with these replies."""
    (platform,) = bot.platforms
    before = bot.rows("SELECT count(*) FROM inbox WHERE kind IN ('message', 'button')")[0][0]
    model.will(*replies)
    await platform.say(platform.dm(person), "Go on")
    await bot.settled(before + 1)


async def use(bot, model, *calls, person=1):
    """One turn in which the model makes these (name, arguments) calls side by side. Returns their results."""
    await converse(bot, model, Reply(calls=list(calls)), "Done.", person=person)
    return results(model)
