"""The tool that the model calls."""

import asyncio
import contextlib
from typing import Any

from bridge.api import Row, Tool, ToolError, TurnContext, searches
from bridge.features.knowledge import store
from bridge.features.knowledge.indexer import Indexer

MOST_RESULTS = 6
INDEXING_WAIT = 10.0
NAME = "knowledge"
ABOUT = (
    "Search the documents that you were given. It matches words, so use the documents' language, and try other"
    " words if nothing fits. Name the file that an answer comes from."
)
PARAMETERS = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
NOTHING_FOUND = "No passage matches."
INCOMPLETE = "[The documents are still being indexed, so some may be missing.]"


def search_tool(indexer: Indexer) -> Tool:
    async def search(turn: TurnContext, arguments: dict[str, Any]) -> str:
        query = arguments.get("query")
        if not isinstance(query, str) or not (attempts := searches(query)):
            raise ToolError("query must be text with at least one word in it.")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(INDEXING_WAIT):
                await indexer.current.wait()
        if indexer.trouble:
            raise ToolError("the documents cannot be read now.")
        for terms in attempts:
            if rows := await store.search(turn.db, terms, MOST_RESULTS):
                break
        parts = [_shown(row) for row in rows] or [NOTHING_FOUND]
        return "\n\n".join(parts if indexer.current.is_set() else [INCOMPLETE, *parts])

    return Tool(NAME, ABOUT, PARAMETERS, search, read_only=True)


def _shown(row: Row) -> str:
    place = " > ".join(filter(None, (row["path"], row["heading"])))
    return f"[{place}]\n{row['text']}"
