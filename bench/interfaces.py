"""The web server and the command line, on a small and a large database."""

import asyncio
import contextlib
import statistics
import timeit

from bench.figures import median_ms, milliseconds, show
from bench.history import FIRST_PERSON, LARGE, SMALL, give_history
from bench.holds import TARGET, longest_hold, watched
from bench.stage import LAST_WORD, QUESTION, staged
from bench.texts import MARKUP, repeated
from bridge.config.loading import load_config
from tests.fakes.model import says
from tests.postgres import running_server

MESSAGES = "/api/chats/main/messages"


async def _get(client, path):
    async with client.get(path) as response:
        await response.read()


async def _post(client, path=MESSAGES):
    async with client.post(path, json={"text": QUESTION}) as response:
        assert LAST_WORD in (await response.json())["reply"]


async def _post_and_hear(client, sockets, path=MESSAGES):
    async def hear(socket):
        while (event := await socket.receive_json()).get("role") != "assistant":
            pass
        assert LAST_WORD in event["text"]

    await asyncio.gather(_post(client, path), *map(hear, sockets))


@contextlib.asynccontextmanager
async def _sockets(client, count):
    async with contextlib.AsyncExitStack() as stack:
        yield [await stack.enter_async_context(client.ws_connect("/api/events", max_msg_size=0)) for _ in range(count)]


async def api():
    """REST and WebSocket."""
    async with staged() as stage:
        await stage.launch()
        async with stage.client() as client:
            show("REST: a message and its reply", await median_ms(lambda: _post(client), 100), "ms")
            crowd = asyncio.gather(*(_post(client, f"/api/chats/c{number}/messages") for number in range(1000)))
            show("REST: 1,000 chats, 100 at a time", 1000 * 1000 / await milliseconds(crowd), "turns/s")
            show(
                "REST: a page of 200 messages", await median_ms(lambda: _get(client, f"{MESSAGES}?limit=200"), 9), "ms"
            )
            for count in (1, 50):
                async with _sockets(client, count) as sockets:
                    heard = await median_ms(lambda: _post_and_hear(client, sockets), 30)
                    show(f"WebSocket: from the post until {count} have the reply", heard, "ms")
    async with watched() as stage, stage.client() as client, _sockets(client, 1) as sockets:
        stage.model.respond = lambda _: says(f"{repeated(MARKUP, 400_000)} {LAST_WORD}")
        hold = await longest_hold(stage, lambda _: _post_and_hear(client, sockets))
        show("WebSocket: longest hold by 400,000 characters of dense markup", hold, "ms", TARGET)
        hold = await longest_hold(stage, lambda _: _get(client, f"{MESSAGES}?limit=2"))
        show("REST: longest hold by a page with that reply", hold, "ms", TARGET)


async def dashboard():
    """The first request for each part, and the median of the next five."""
    for chats in (SMALL, LARGE):
        async with staged() as stage:
            await give_history(stage, chats)
            await stage.launch()
            await stage.quiet()
            ((turn, chat),) = stage.rows("SELECT id, chat FROM turns LIMIT 1")
            reports = ("overview", "charts", "chats", "chats?search=99", f"transcript?chat={chat}", f"fate?id={turn}")
            async with stage.client() as client:
                for path in ("/healthz", "/metrics", *(f"/api/{report}" for report in reports)):
                    first = await milliseconds(_get(client, path))
                    later = await median_ms(lambda path=path: _get(client, path), 5)
                    show(f"{chats:,} chats: {path[:20]}, at first {first:,.0f} ms, then", later, "ms")


async def commands():
    """Each command of `chatbridge`, from its start to its exit."""
    async with staged() as stage:
        stage.configure()
        show("--help", await median_ms(lambda: stage.command("--help"), 9), "ms", 200)
        show("reading a short config again", _reading(stage), "ms")
        ids = [str(number) for number in range(10_000)]
        stage.configure(discord={"allow": ids}, chats={f"discord:{id}": {"respond": "always"} for id in ids[:1000]})
        show("the same with 10,000 ids and 1,000 chats", _reading(stage), "ms")
    for chats in (SMALL, LARGE):
        async with staged() as stage:
            await give_history(stage, chats)
            ((turn, chat),) = stage.rows("SELECT id, chat FROM turns LIMIT 1")
            account, files = f"discord:{stage.platform.user_id(FIRST_PERSON + 7)}", stage.folder / "snapshots"
            for name, arguments in {
                "chat, with one question": ("chat",),
                "pair": ("pair",),
                "why": ("why", turn),
                "backup": ("backup", stage.folder / "copy.db"),
                "snapshot export, of one": ("snapshot", "export", files, "--conversation", chat),
                "snapshot import, of one": ("snapshot", "import", files),
                "export": ("export", account),
                "erase": ("erase", account, "--yes"),
            }.items():
                took = await milliseconds(stage.command(*arguments, stdin=QUESTION.encode()))
                show(f"{chats:,} chats: {name}", took / 1000, "s")
            # Its verdict is not asked for: the loopback Discord cannot answer all its questions.
            show(f"{chats:,} chats: doctor", await milliseconds(stage.cli("doctor")) / 1000, "s")


def _reading(stage):
    return statistics.median(timeit.repeat(lambda: load_config(stage.config_file), number=1, repeat=9)) * 1000


async def moving():
    """`snapshot export`, `snapshot import` and `migrate` of a whole installation."""
    with running_server() as server:
        for chats in (SMALL, LARGE // 10):
            async with staged() as stage:
                await give_history(stage, chats)
                for action in ("export", "import"):
                    took = await milliseconds(stage.command("snapshot", action, stage.folder / "snapshots"))
                    show(f"{chats:,} chats: snapshot {action}", took / 1000, "s")
                took = await milliseconds(stage.command("migrate", "--to", server.new_database()))
                show(f"{chats:,} chats: migrate", took / 1000, "s")


ALL = (api, dashboard, commands, moving)
