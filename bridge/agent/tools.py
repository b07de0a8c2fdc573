"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol


class ToolError(Exception):
    """Goes back to the model as the call's result."""


class ToolInterrupted(ToolError):
    """The call was cut off, and may have taken effect."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema
    run: Callable[[dict[str, Any]], Awaitable[str]]
    read_only: bool = False  # safe to run again
    needs_approval: bool = False
    admins_only: bool = False
    seconds: float | None = None  # its own time limit

    @property
    def definition(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


class Toolset(Protocol):
    """The tools of one run."""

    def offered(self) -> list[Tool]: ...

    async def find(self, name: str) -> Tool | None: ...


class FixedTools:
    def __init__(self, *tools: Tool) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def offered(self) -> list[Tool]:
        return list(self._tools.values())

    async def find(self, name: str) -> Tool | None:
        return self._tools.get(name)
