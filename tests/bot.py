"""The whole bot between loopback servers, in this process or as a real one."""

import asyncio
import contextlib
import json
import signal
import sqlite3
import sys

from bridge.app.plugins import load_config
from bridge.app.running import open_app, platform_channels
from bridge.engine.settings import Settings
from chatbridge_testkit.waiting import until
from tests.postgres import query


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


class Bot:
    """`start(table={key: value})` lays those keys over the config so far; a key set to None is removed."""

    def __init__(self, folder, model, *platforms):
        self.folder, self.platforms = folder, platforms
        self.config_file, self.database = folder / "config.toml", folder / "chatbridge.db"
        self.tables = {"model": model.settings(), "web": {"enabled": False}, "limits": {"messages_per_minute": 0}}
        self.tables |= {fake.name: fake.settings() | {"allow": ["*"], "pace": False} for fake in platforms}
        self.tools = []  # offered by a bot in this process
        self.app = self.process = self._task = None

    def configure(self, **tables):
        for name, keys in tables.items():
            merged = self.tables.get(name, {}) | keys
            self.tables[name] = {key: value for key, value in merged.items() if value is not None}
        lines = [f"{name} = {toml(table)}\n" for name, table in self.tables.items()]
        self.config_file.write_text("".join(lines), "utf-8")

    async def start(self, **tables):
        self.configure(**tables)
        settings, self.app = Settings(load_config(self.config_file)), None

        async def serve():
            async with open_app(settings, platform_channels(settings.config)) as app:
                app.registry.tool_sources.append(lambda turn: self.tools)
                self.app = app
                await app.run(drain_seconds=0)

        self._task = asyncio.create_task(serve())
        await until(lambda: self._task.done() or (self.app and self._connected()), 60)
        if self._task.done():
            task, self._task = self._task, None
            task.result()

    def _connected(self):
        states = [self.app.platforms[fake.name] for fake in self.platforms if not fake.revoked]
        return all(state.ready.is_set() for state in states) and self._listening()

    def _listening(self):
        return all(fake.listening.is_set() for fake in self.platforms if not fake.revoked)

    async def spawn(self, command=("-m", "bridge"), **tables):
        """Run it as a real process, whose output goes to `log`."""
        self.configure(**tables)
        for fake in self.platforms:
            fake.listening.clear()
        with (self.folder / "bot.log").open("ab") as log:
            self.process = process = await asyncio.create_subprocess_exec(
                sys.executable, *command, "run", "-c", self.config_file, stdin=asyncio.subprocess.DEVNULL, stderr=log
            )
        await until(lambda: self._listening() or process.returncode is not None, 120)

    @property
    def log(self):
        return (self.folder / "bot.log").read_text("utf-8")

    async def stop(self, how=signal.SIGKILL):
        """A bot in this process shuts down cleanly. A real one gets the signal, and its exit code is returned."""
        task, process, self._task, self.process = self._task, self.process, None, None
        if task:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.send_signal(how)
            await process.wait()
        for fake in self.platforms:
            if fake.listening.is_set():
                await fake.disconnect()
        return process and process.returncode

    async def restart(self, **tables):
        await self.stop()
        await self.start(**tables)

    async def cli(self, *arguments, stdin=b""):
        """Returns the exit code, and the output with the errors."""
        pipe = asyncio.subprocess.PIPE
        command = [sys.executable, "-m", "bridge", "-c", self.config_file, *arguments]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT
        )
        output, _ = await process.communicate(stdin)
        return process.returncode, output.decode()

    def rows(self, sql, *params):
        if (url := self.tables.get("storage", {}).get("url", "")).startswith("postgres"):
            return query(url, sql, params)
        with contextlib.closing(sqlite3.connect(self.database, timeout=10)) as db, db:
            return db.execute(sql, params).fetchall()

    def transcript(self):
        return self.rows("SELECT role, text FROM transcript ORDER BY id")

    def endings(self):
        return [
            failure or ending for ending, failure in self.rows("SELECT ending, failure FROM turns ORDER BY started_at")
        ]

    async def settled(self, events):
        """Wait until that many messages and button presses in all are stored, and nothing is left to do."""
        sql = """SELECT (SELECT count(*) FROM inbox WHERE kind IN ('message', 'button')) >= ?
            AND NOT EXISTS (SELECT 1 FROM inbox WHERE state IN ('waiting', 'control'))
            AND NOT EXISTS (SELECT 1 FROM turns WHERE state <> 'finished')
            AND NOT EXISTS (SELECT 1 FROM outbox WHERE state = 'pending')"""
        await until(lambda: self.rows(sql, events)[0][0], 60)
