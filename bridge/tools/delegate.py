"""`delegate`: an internal run that does a sub-task, and whose answer is only a tool result."""

from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.agent.progress import Progress
from bridge.agent.run import Run
from bridge.agent.tools import Tool, ToolError, Toolset
from bridge.tools.clock import today, zone_of
from bridge.tools.text_arguments import required_text, schema
from bridge.tools.toolbox import TurnTools
from bridge.turns.turn import Turn
from turnreply import Ending, strip_reasoning

if TYPE_CHECKING:
    from bridge.app import App

NAME = "delegate"
ROUNDS = 4
SECONDS = 180
MOST_PER_TURN = 8
TASK_CHARACTERS = 16_000
ABOUT = "Hand a research sub-task to a helper that has your read-only tools but cannot see this chat."
TASK = schema("task", task="With all that it needs to know")
INSTRUCTIONS = "Do this task for another assistant. You cannot ask questions. Reply with the result alone."


class HarmlessTools:
    """A sub-task has no checkpoint and nobody to ask, so it gets only what is safe to repeat and needs no approval."""

    def __init__(self, tools: Toolset) -> None:
        self._tools = tools

    def offered(self) -> list[Tool]:
        return list(filter(_is_harmless, self._tools.offered()))

    async def find(self, name: str) -> Tool | None:
        tool = await self._tools.find(name)
        return tool if tool and _is_harmless(tool) else None


def _is_harmless(tool: Tool) -> bool:
    return tool.read_only and not tool.needs_approval and tool.name != NAME


def attach(app: "App") -> None:
    async def delegate(turn: Turn, arguments: dict[str, Any]) -> str:
        progress = Progress([{"role": "user", "content": required_text(arguments, "task", TASK_CHARACTERS)}])
        if sum(call["function"]["name"] == NAME for call in turn.progress.calls) > MOST_PER_TURN:
            raise ToolError(f"a turn may delegate at most {MOST_PER_TURN} times. Do the rest yourself.")
        system = f"{INSTRUCTIONS}\n{today(await zone_of(app.db, app.settings, turn.person))}"
        tools, tool_seconds = HarmlessTools(TurnTools(app.toolbox, turn)), app.settings.config.limits.tool_seconds
        outcome = await Run(app.models, turn.caller, system, progress, tools, ROUNDS, tool_seconds).execute()
        if outcome.ending is not Ending.ANSWERED:
            raise ToolError(f"the helper ended without an answer ({outcome.failure or outcome.ending}).")
        return strip_reasoning(outcome.answer) + ("\n[Cut off at the token limit.]" if outcome.cut else "")

    app.toolbox.sources.append(
        lambda turn: [Tool(NAME, ABOUT, TASK, partial(delegate, turn), read_only=True, seconds=SECONDS)]
    )
