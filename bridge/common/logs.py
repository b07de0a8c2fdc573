"""Logs go to standard error, one line for each record, with secrets struck out and the running turn's id added."""

import json
import logging
import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

from bridge.common.secrets import redact

current_turn: ContextVar[str | None] = ContextVar("current_turn", default=None)

_BARE = re.compile(r"[\w.:+-]+", re.ASCII)
# pydantic quotes the value that it refuses, which may be a message.
_QUOTED_INPUT = re.compile(r"input_value=.*, input_type=")


def _quoted(text: str) -> str:
    """A JSON string in which nothing can break the line or steer a terminal."""
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted if quoted.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def _as_pairs(fields: dict[str, str]) -> str:
    return " ".join(f"{key}={value if _BARE.fullmatch(value) else _quoted(value)}" for key, value in fields.items())


class _Formatter(logging.Formatter):
    def __init__(self, write: Callable[[dict[str, str]], str]) -> None:
        super().__init__()
        self._write = write

    def format(self, record: logging.LogRecord) -> str:
        error = self.formatException(record.exc_info) if record.exc_info else ""
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "turn": current_turn.get(),
            "msg": _cleaned(record.getMessage()),
            "error": _cleaned(error),
        }
        return self._write({key: value for key, value in fields.items() if value})


def _cleaned(text: str) -> str:
    return text and redact(_QUOTED_INPUT.sub("input_type=", text))


def start_logging(level: str, format: str = "text") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(json.dumps if format == "json" else _as_pairs))
    # The SDKs log whole payloads at lower levels.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # No line shows its source file, thread or process, so they are not looked up.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    for package in ("bridge", "channels"):
        logging.getLogger(package).setLevel(level.upper())
