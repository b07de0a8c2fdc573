"""Where there are many tools, the model gets their names, and loads the schemas of those that it needs."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_json

from bridge.engine.hooks.context import Tool, ToolError, TurnContext
from bridge.llm.messages import ToolCall

LOAD_TOOLS = "load_tools"
FEW_TOOLS = 12
SMALL_SCHEMAS = 8000  # bytes, all together
MOST_DESCRIBED = 100  # more tools than this are only named
HINT_CHARACTERS = 60
ABOUT = "Load tools by name, and then call them. Load all that a task needs at once. These can be loaded:"
NAMES = {
    "type": "object",
    "properties": {"names": {"type": "array", "items": {"type": "string"}}},
    "required": ["names"],
}


def with_loader(tools: Sequence[Tool], calls: Iterable[ToolCall]) -> list[Tool]:
    """A tool is loaded once one of `calls` has named it or called it."""
    always = [tool for tool in tools if not tool.on_demand]
    others = sorted((tool for tool in tools if tool.on_demand), key=lambda tool: tool.name)
    if len(others) <= FEW_TOOLS or len(to_json([(t.description, t.parameters) for t in others])) <= SMALL_SCHEMAS:
        return always + others
    loaded = {name for call in calls for name in (_names(call.as_object) if call.name == LOAD_TOOLS else [call.name])}
    return [*always, loader(others), *(tool for tool in others if tool.name in loaded)]


def loader(tools: Sequence[Tool]) -> Tool:
    async def load(_: TurnContext, arguments: dict[str, Any]) -> str:
        names, known = _names(arguments), {tool.name for tool in tools}
        if unknown := [name for name in names if name not in known]:
            raise ToolError(f"there is no such tool to load: {', '.join(unknown)}. Any others are loaded.")
        if not names:
            raise ToolError("names must be a list of the tools' names.")
        return "Loaded. You can call them now."

    lines = (_hint(tool) if len(tools) <= MOST_DESCRIBED else tool.name for tool in tools)
    return Tool(LOAD_TOOLS, "\n".join([ABOUT, *lines]), NAMES, load, read_only=True)


def _hint(tool: Tool) -> str:
    return f"{tool.name}: {' '.join(tool.description[: 2 * HINT_CHARACTERS].split())[:HINT_CHARACTERS]}"


def _names(arguments: dict[str, Any]) -> list[str]:
    """Small models give one name, or several in one string."""
    given = arguments.get("names")
    if isinstance(given, str):
        return given.replace(",", " ").split()
    return list(map(str, given)) if isinstance(given, list) else []
