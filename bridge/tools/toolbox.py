"""Which tools a turn may use."""

from collections.abc import Awaitable, Callable, Iterable
from fnmatch import fnmatchcase

from bridge.agent.tools import Tool
from bridge.turns.turn import Turn


class Toolbox:
    def __init__(self) -> None:
        self.sources: list[Callable[[Turn], Iterable[Tool]]] = []  # asked before each model call, so they are quick
        self.finders: list[Callable[[str], Awaitable[Tool | None]]] = []  # asked first for a call, and may wait
        self.briefings: list[Callable[[Turn], Awaitable[str]]] = []  # lines for the system prompt


class TurnTools:
    def __init__(self, toolbox: Toolbox, turn: Turn) -> None:
        self._toolbox, self._turn = toolbox, turn

    def offered(self) -> list[Tool]:
        tools = (tool for source in self._toolbox.sources for tool in source(self._turn))
        return [tool for tool in tools if self._may_use(tool)]

    def permits(self, name: str) -> bool:
        patterns = self._turn.profile.tools
        return patterns is None or any(fnmatchcase(name, pattern) for pattern in patterns)

    async def find(self, name: str) -> Tool | None:
        if not self.permits(name):
            return None
        for find in self._toolbox.finders:
            if tool := await find(name):
                return tool if self._may_use(tool) else None
        return next((tool for tool in self.offered() if tool.name == name), None)

    def _may_use(self, tool: Tool) -> bool:
        return self.permits(tool.name) and (self._turn.admin or not tool.admins_only)
