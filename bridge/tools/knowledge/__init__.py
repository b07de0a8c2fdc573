"""`knowledge`: full-text search of the admin's documents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.app import App


def attach(app: "App") -> None:
    if table := app.settings.config.knowledge:
        from bridge.tools.knowledge.indexer import Indexer
        from bridge.tools.knowledge.search import search_tool

        indexer = Indexer(app.db, table.folder)
        tools = [search_tool(app.db, indexer)]
        app.jobs.append(indexer.keep_up)
        app.toolbox.sources.append(lambda _: tools)
