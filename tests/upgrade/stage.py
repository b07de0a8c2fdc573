"""The installation that is upgraded. record.py runs the released version on it, and the tests run today's."""

import contextlib
import socket
import sys
from pathlib import Path

import aiohttp

from chatbridge_testkit.model import FakeModel
from chatbridge_testkit.waiting import until
from tests.bot import Bot
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram

RELEASED = Path(__file__).with_name("released")
WEB_TOKEN = "web-token-0123456789abcdef"
# People on Telegram, by what they have in the database. The config admits the first five.
REGULAR, INTERRUPTED, ASKED, HALF_ANSWERED, REMINDED, STRANGER, MEMBER = range(1, 8)
QUESTION = "What do you remember?"


class Stage:
    def __init__(self, folder, model, telegram, slack, storage):
        self.folder, self.model, self.telegram, self.slack = folder, model, telegram, slack
        (folder / "handbook").mkdir()
        (folder / "handbook/office.md").write_text("# Parking\n\nBicycles go in the cellar.\n")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        writer = {"command": sys.executable, "args": [str(Path(__file__).with_name("tool_server.py"))], "cwd": "."}
        self.bot = Bot(folder, model, telegram, slack)
        self.bot.configure(
            storage=storage,
            telegram={"allow": [telegram.group().id, *map(telegram.user_id, range(REGULAR, STRANGER))]},
            rooms={"lobby": {"chats": [telegram.group().key, slack.group().key]}},
            mcp={"diary": writer | {"approve": "never"}, "bank": writer},
            knowledge={"folder": "handbook"},
            web={"enabled": True, "port": self._port, "token": WEB_TOKEN},
        )

    def seen(self, person):
        return self.telegram.texts(self.telegram.dm(person))

    def written(self):
        """What the tools have done."""
        file = self.folder / "written"
        return file.read_text().splitlines() if file.exists() else []

    async def ask(self, person, text, side=None, **how):
        """Returns the first bubble that comes back."""
        side = side or self.telegram
        posts = side.posts[side.dm(person)]
        before = len(posts)
        await side.say(side.dm(person), text, **how)
        await until(lambda: len(posts) > before, 60)
        return posts[before].text

    async def history(self, person, side=None):
        """What the model is sent with the person's next message, without the system prompt."""
        await self.ask(person, QUESTION, side)
        return next(body for body in reversed(self.model.requests) if QUESTION in str(body))["messages"][1:]

    async def web(self, method, **body):
        url, headers = (
            f"http://127.0.0.1:{self._port}/api/chats/main/messages",
            {"Authorization": f"Bearer {WEB_TOKEN}"},
        )
        async with aiohttp.request(method, url, headers=headers, json=body or None, raise_for_status=True) as response:
            return await response.json()

    async def cli(self, *arguments):
        code, output = await self.bot.cli(*arguments)
        assert code == 0, output
        return output


@contextlib.asynccontextmanager
async def open_stage(folder, postgres_url=None):
    async with FakeModel() as model, FakeTelegram() as telegram, FakeSlack() as slack:
        stage = Stage(folder, model, telegram, slack, {"url": postgres_url} if postgres_url else {})
        try:
            yield stage
        finally:
            await stage.bot.stop()
    assert model.refused == []
