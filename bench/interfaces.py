"""The web server and the chat commands, on a small and a large database."""

import asyncio
import contextlib
import statistics

from bench.figures import median_ms, milliseconds, show
from bench.history import FIRST_PERSON, SIZES, in_use
from bench.holds import TARGET, longest_hold, watched
from bench.stage import LAST_WORD, PLATFORMS, QUESTION, staged
from bench.texts import MARKUP, repeated
from chatbridge_testkit.model import says
from tests.fakes.discord import FakeDiscord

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
    for chats, database in SIZES:
        async with in_use(chats, database=database) as stage:
            await stage.launch()
            await stage.quiet()
            ((turn, chat),) = stage.rows("SELECT id, chat FROM turns LIMIT 1")
            reports = ("overview", "charts", "chats", "chats?search=99", f"transcript?chat={chat}", f"fate?id={turn}")
            async with stage.client() as client:
                for path in ("/healthz", "/metrics", *(f"/api/{report}" for report in reports)):
                    first = await milliseconds(_get(client, path))
                    later = await median_ms(lambda path=path: _get(client, path), 5)
                    show(f"{chats:,} chats, {database}: {path[:16]}, at first {first:,.0f} ms, then", later, "ms")


async def controls():
    """Each chat command, from the platform's menu until its answer shows."""
    for platform, (chats, database) in (*((each, SIZES[1]) for each in PLATFORMS), (FakeDiscord, SIZES[2])):
        async with in_use(chats, platform, database) as stage:
            await stage.launch()
            fake, times = stage.platform, {}
            for name in ("help", "status", "usage", "mode", "persona", "model", "memory", "reminders", "stop", "new"):
                times[name] = await _command_ms(stage, name)
            times["retry"] = await _command_ms(stage, "retry")
            slowest = max(times, key=times.get)
            show(f"{chats:,} chats, {fake.name}, {database}: the median", statistics.median(times.values()), "ms")
            show(f"{chats:,} chats, {fake.name}, {database}: the slowest, /{slowest}", times[slowest], "ms")


async def _command_ms(stage, name):
    times = []
    for person in range(FIRST_PERSON, FIRST_PERSON + 9):
        await stage.ask(person)
        shown = stage.last_word_in(chat := stage.platform.dm(person), "")
        times.append(await milliseconds(asyncio.gather(stage.platform.command(chat, name), shown)))
    return statistics.median(times)


ALL = (api, dashboard, controls)
