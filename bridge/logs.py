"""Logs go to standard error, with secrets struck out and the running turn's id added."""

import logging
from contextvars import ContextVar

from bridge.secrets import redact

current_turn: ContextVar[str | None] = ContextVar("current_turn", default=None)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        turn = current_turn.get()
        record.turn = f" turn={turn}" if turn else ""
        return redact(super().format(record))


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s%(turn)s %(message)s"))
    # The SDKs log whole payloads at lower levels.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("bridge", "channels"):
        logging.getLogger(package).setLevel(level.upper())
