"""The command line and the hourly tidy: how long each takes, and how long it makes people wait."""

import asyncio
import os
import statistics
import timeit

from bench.figures import median_ms, milliseconds, show
from bench.history import DAYS, FIRST_PERSON, LARGE, REGULAR, SIZES, SMALL, in_use
from bench.stage import PLATFORMS, QUESTION, staged
from bridge.app.plugins import load_config
from tests.postgres import running_server


async def commands():
    """The commands that run with the bot stopped, from their start to their exit."""
    async with staged() as stage:
        stage.configure()
        show("--help", await median_ms(lambda: stage.command("--help"), 9), "ms", 200)
        show("reading a short config again", _reading(stage), "ms")
        ids = [str(number) for number in range(10_000)]
        stage.configure(discord={"allow": ids}, chats={f"discord:{id}": {"respond": "always"} for id in ids[:1000]})
        show("the same with 10,000 ids and 1,000 chats", _reading(stage), "ms")
    for platform in PLATFORMS:
        async with staged(platform) as stage:
            settings = stage.platform.settings()
            option = f"--{platform.name}-api-url", settings.pop("api_url")
            # "k" keeps a token if its loopback server cannot answer all the questions about it.
            answers = "\n".join([*stage.model.settings().values(), platform.name, *settings.values(), "k"])
            os.environ["OLLAMA_HOST"] = stage.model.url  # not whatever runs on this machine
            took = await milliseconds(stage.command("init", *option, stdin=answers.encode()))
            show(f"init, with {platform.name} and its answers piped", took / 1000, "s")
    with running_server() as server:
        for chats in (SMALL, LARGE):
            async with in_use(chats) as stage:
                took = await milliseconds(stage.command("chat", stdin=QUESTION.encode()))
                show(f"{chats:,} chats: chat, with one question", took / 1000, "s")
                took = await milliseconds(stage.command("migrate", "--to", server.new_database()))
                show(f"{chats:,} chats: migrate", took / 1000, "s")


def _reading(stage):
    return statistics.median(timeit.repeat(lambda: load_config(stage.config_file), number=1, repeat=9)) * 1000


async def upkeep():
    """The commands that run beside the bot, and the slowest answer that other people get meanwhile."""
    for chats, database in SIZES:
        async with in_use(chats, database=database) as stage:
            await stage.launch()
            await stage.ask()
            ((turn, chat),) = stage.rows("SELECT id, chat FROM turns LIMIT 1")
            visitor, regular = (f"discord:{stage.platform.user_id(who)}" for who in (FIRST_PERSON + 7, REGULAR))
            one, every = stage.folder / "one", stage.folder / "every"
            for name, arguments in {
                "pair": ("pair",),
                "why": ("why", turn),
                **({"backup": ("backup", stage.folder / "copy.db")} if database == "SQLite" else {}),
                "snapshot export, of one": ("snapshot", "export", one, "--conversation", chat),
                "snapshot import, of one": ("snapshot", "import", one),
                "export, of a visitor": ("export", visitor),
                "export, of the regular": ("export", regular),
                "erase, of a visitor": ("erase", visitor, "--yes"),
                "erase, of the regular": ("erase", regular, "--yes"),
                "snapshot export, of all": ("snapshot", "export", every),
                "snapshot import, of all": ("snapshot", "import", every),
            }.items():
                _show(f"{chats:,} chats, {database}: {name}", *await stage.meanwhile(stage.command(*arguments)))
            # Its verdict is not asked for: the loopback Discord cannot answer all its questions.
            _show(f"{chats:,} chats, {database}: doctor", *await stage.meanwhile(stage.cli("doctor")))


async def retention():
    """The tidy after a start with keep_days, and the slowest answer that people get meanwhile."""
    for chats, database in SIZES[1:]:
        async with in_use(chats, database=database) as stage:
            for name, days in (("nothing", DAYS + 1), ("a ninth of all", DAYS - 10)):
                await stage.launch(storage={"keep_days": days})
                await stage.ask()
                _show(f"{database}: {name} is old", *await stage.meanwhile(_tidied(stage, days)))
                await stage.stop()


async def _tidied(stage, days):
    """Snapshots go last. With nothing to delete there is nothing to wait for, so it waits for a fixed time."""
    if days > DAYS:
        await asyncio.sleep(4)
        return
    last_to_go = stage.platform.dm(FIRST_PERSON + LARGE * (DAYS - days) // DAYS - 9)
    await stage.stored("SELECT NOT EXISTS (SELECT 1 FROM snapshots WHERE conversation = ?)", last_to_go.key)


def _show(name, seconds, slowest):
    show(f"{name}, in {seconds:.2f} s", slowest, "ms")


ALL = (commands, upkeep, retention)
