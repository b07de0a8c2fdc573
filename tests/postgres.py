"""A real PostgreSQL server in a temporary folder, reached by its Unix socket."""

import asyncio
import contextlib
import functools
import glob
import itertools
import os
import re
import shutil
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

import asyncpg
import pytest


def _programs():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    return Path(found).resolve().parent


class Server:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "bot", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", f"-k {self._folder} -c listen_addresses=")

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "-h", self._folder, "-U", "bot", name)
        return f"postgresql://bot@/{name}?host={self._folder}"

    def recover(self):
        """Starts a new timeline, as a recovery to a point in time does."""
        self.stop("fast")
        (Path(self._folder) / "data" / "standby.signal").touch()
        self.start()
        self._run("pg_ctl", "promote", "-w", "-D", "data")

    def dump(self, url):
        self._run("pg_dump", "-f", name := uuid.uuid4().hex, url)
        return name

    def load(self, dump):
        """Returns the URL of a new database with the dump in it."""
        self._run("psql", "-f", dump, url := self.new_database())
        return url

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@functools.cache
def _side_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


_connection = {}


def query(url, sql, params=()):
    """Blocking, like sqlite3, so that a test reads either database in the same way."""

    async def fetch():
        if url not in _connection or _connection[url].is_closed():
            while _connection:
                _connection.popitem()[1].terminate()
            _connection[url] = await asyncpg.connect(url)
        numbers = itertools.count(1)
        return list(
            map(tuple, await _connection[url].fetch(re.sub(r"\?", lambda _: f"${next(numbers)}", sql), *params))
        )

    return asyncio.run_coroutine_threadsafe(fetch(), _side_loop()).result()


@contextlib.contextmanager
def running_server():
    programs = _programs()
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:  # short, since a socket's path is
        server = Server(programs, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
