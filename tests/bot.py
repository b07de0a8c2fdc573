"""The whole bot between loopback servers, in this process or as a real one."""

import asyncio
import contextlib
import signal
import sys

from chatbridge_testkit.bot import LocalBot
from chatbridge_testkit.waiting import until
from tests.postgres import query


class Bot(LocalBot):
    process = None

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
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.send_signal(how)
            await process.wait()
        await super().stop()
        return process and process.returncode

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
        return super().rows(sql, *params)

    def transcript(self):
        return self.rows("SELECT role, text FROM transcript ORDER BY id")

    def endings(self):
        return [
            failure or ending for ending, failure in self.rows("SELECT ending, failure FROM turns ORDER BY started_at")
        ]
