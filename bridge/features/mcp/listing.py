"""A tool as its server lists it, and the name that the model knows it by."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

LONGEST_NAME = 64  # what model APIs accept
LONGEST_SERVER_NAME = 24
# With no "__" inside a server's name and no "_" at its end, two servers never make the same tool name.
SERVER_NAME = re.compile(r"[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*")
FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")
MARK_LENGTH = 6


@dataclass(frozen=True)
class Listed:
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool


def prefix_of(server: str) -> str:
    if len(server) > LONGEST_SERVER_NAME or not SERVER_NAME.fullmatch(server):
        plain = "-".join(re.findall("[A-Za-z][A-Za-z0-9]*", server)) or "mcp"
        server = _marked(plain, server, LONGEST_SERVER_NAME)
    return f"{server}__"


def model_name(prefix: str, tool: str) -> str:
    name = prefix + FORBIDDEN.sub("_", tool)
    return name if name == prefix + tool and len(name) <= LONGEST_NAME else _marked(name, tool, LONGEST_NAME)


def _marked(changed: str, original: str, longest: int) -> str:
    """The mark depends on the original alone, so a name never passes to another tool while an approval waits."""
    mark = hashlib.sha256(original.encode()).hexdigest()[:MARK_LENGTH]
    return f"{changed[: longest - MARK_LENGTH - 1]}_{mark}"
