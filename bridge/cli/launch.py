"""Runs a subcommand on the event loop, with the config loaded."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Callable, Coroutine
from typing import Any

from bridge.config.loading import load_config
from bridge.config.settings import Settings
from bridge.logs import start_logging

Handler = Callable[[Settings, Namespace], Coroutine[Any, Any, None]]


def launch(handler: Handler, arguments: Namespace) -> None:
    settings = Settings(load_config(arguments.config))
    start_logging(settings.config.log.level)
    if sys.platform == "win32":
        asyncio.run(handler(settings, arguments))
    else:
        import uvloop

        uvloop.run(handler(settings, arguments))
