"""A to-do list for each person. The model adds to it, and /todo shows or clears it."""

import time
from pathlib import Path
from typing import Any

from bridge import api
from channels.bubbles import escape


class Todo(api.Table):
    most: api.Count = 20


def setup(registry: api.Registry) -> None:
    registry.config.append(Todo)
    registry.migrations["todo"] = Path(__file__).with_name("migrations")
    registry.tables.append(api.StoredTable("todos", "id", aged_by="at").following_links())
    registry.tools.append(api.Tool("add_todo", "Add to their to-do list.", api.schema("task", task="One line"), add))
    registry.commands.append(api.Command("todo", show, "Show your to-do list, or clear it", takes_arguments=True))


async def add(turn: api.TurnContext, arguments: dict[str, Any]) -> str:
    task, most = api.one_line(api.required_text(arguments, "task", 200)), turn.settings.of(Todo).most
    (added,) = await turn.db.write(turn.scope.insert("todos", most, task=task, at=time.time()))
    return "Added." if added else f"Not added: the list is full, at {most}."


async def show(call: api.CommandCall) -> str:
    if call.argument == "clear":
        call.changes.append(call.scope.narrow("DELETE FROM todos WHERE {visible}"))
        return "Cleared."
    (rows,) = await call.db.read_all(call.scope.narrow("SELECT task FROM todos WHERE {visible} ORDER BY id"))
    return "\n".join(f"- {escape(row['task'])}" for row in rows) or "Nothing to do."
