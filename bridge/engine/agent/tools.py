"""The tools of one run."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from bridge.engine.agent.on_demand import LOAD_TOOLS, loader, with_loader
from bridge.engine.hooks.context import Cue, Tool, ToolResult, TurnContext
from bridge.engine.hooks.guards import guarded
from bridge.engine.hooks.registry import Registry
from bridge.llm.messages import ToolCall


class Toolbox:
    """Those that a turn may use. `patterns` are its persona's, and None lets all through."""

    def __init__(
        self,
        registry: Registry,
        context: TurnContext,
        patterns: list[str] | None,
        may_use: Callable[[Tool], bool] | None = None,
    ) -> None:
        self._registry, self._context, self._patterns, self._chosen = registry, context, patterns, may_use
        self.own: list[Tool] = []  # the engine's, which only show what the run could have had in view anyway
        self.earlier_calls: Callable[[], list[ToolCall]] = list  # whose tools stay loaded
        self.cues: Callable[[], set[Cue]] = set

    def offered(self) -> list[Tool]:
        tools = list(filter(self._may_use, self._registry.tools))
        for source in self._registry.tool_sources:
            with guarded(source):
                tools += filter(self._may_use, source(self._context))
        return tools

    def listed(self, calls: Iterable[ToolCall]) -> list[Tool]:
        """What a request describes, after the run's own `calls`."""
        tools = self.offered()
        if self._context.settings.config.assistant.context == "lean":
            tools = with_loader(tools, [*self.earlier_calls(), *calls], self.cues())
        return tools + self.own

    async def find(self, name: str) -> Tool | None:
        if name == LOAD_TOOLS and any(tool.on_demand or tool.cues for tool in self.offered()):
            return loader(self.offered())
        if own := next((tool for tool in self.own if tool.name == name), None):
            return own
        if not self._permits(name):
            return None
        for find in self._registry.tool_finders:
            with guarded(find):
                if tool := await find(name):
                    return tool if self._may_use(tool) else None
        return next((tool for tool in self.offered() if tool.name == name), None)

    async def needs_approval(self, tool: Tool, arguments: dict[str, Any]) -> bool:
        if tool.needs_approval or not tool.needs_approval_for:
            return tool.needs_approval
        with guarded(tool.needs_approval_for):
            return await tool.needs_approval_for(self._context, arguments)
        return True

    async def call(self, tool: Tool, arguments: dict[str, Any]) -> str | ToolResult:
        returned = await tool.run(self._context, arguments)
        if not isinstance(text := returned.text if isinstance(returned, ToolResult) else returned, str):
            raise TypeError(f"the tool {tool.name} returned {type(text).__name__}, not text")
        return returned

    def _permits(self, name: str) -> bool:
        return self._patterns is None or any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def _may_use(self, tool: Tool) -> bool:
        if tool.admins_only and not self._context.admin:
            return False
        return (self._patterns is None or self._permits(tool.name)) and (not self._chosen or self._chosen(tool))
