"""`knowledge`: full-text search of the admin's documents."""

import os
from pathlib import Path
from typing import Any

from pydantic import field_validator

from bridge.api import Bot, LocalPath, Registry, Settings, StoredTable, Table


class Knowledge(Table):
    fixed = ("folder",)

    folder: LocalPath

    @field_validator("folder")
    @classmethod
    def _exists(cls, folder: Path) -> Path:
        if not os.path.isdir(folder):
            raise ValueError(f"there is no folder at {folder}")
        return folder


def setup(registry: Registry) -> None:
    def start(bot: Bot) -> None:
        if table := bot.settings.find(Knowledge):
            from bridge.features.knowledge.indexer import Indexer
            from bridge.features.knowledge.search import search_tool

            indexer = Indexer(bot.db, table.folder)
            registry.tools.append(search_tool(indexer))
            registry.jobs.append(lambda _: indexer.keep_up())

    registry.config.append(Knowledge)
    registry.tables += [
        StoredTable(name, "path", personal=False, derived=True) for name in ("knowledge_files", "knowledge_passages")
    ]
    registry.on_start.append(start)
    registry.tool_definitions.append(_definitions)


async def _definitions(settings: Settings) -> list[tuple[str, str, dict[str, Any]]]:
    from bridge.features.knowledge.search import ABOUT, NAME, PARAMETERS

    return [(NAME, ABOUT, PARAMETERS)] if settings.find(Knowledge) else []
