"""Runs a subcommand in a thread of this process, which spares each test the import of the SDKs."""

import asyncio
import io
import sys
from unittest.mock import patch

import pytest

from bridge.cli import main


@pytest.fixture
def command(bot, model, capsys, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", model.url.replace("/v1", "/no-ollama"))  # or `init` would try the default port

    def run(arguments, answers):
        stdin = io.StringIO("".join(f"{answer}\n" for answer in answers))
        with patch.multiple(sys, argv=["chatbridge", "-c", str(bot.config_file), *arguments], stdin=stdin):
            try:
                main()
            except SystemExit as stop:
                print(stop.code)
                return 1
        return 0

    async def command(*arguments, answers=()):
        """Returns the exit code, and all output."""
        code = await asyncio.to_thread(run, arguments, answers)
        return code, "".join(capsys.readouterr())

    return command
