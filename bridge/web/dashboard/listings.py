"""What the dashboard's lists have in common."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from aiohttp import web

from bridge.engine.hooks.guards import guarded
from bridge.engine.hooks.panels import Panel, PanelLine
from bridge.storage import directory
from bridge.storage.database import Database
from bridge.storage.reports import PAGE_ROWS, ResultPage
from bridge.web.responses import Problem, number
from bridge.web.views import Json

LAST_PAGE = 1_000_000
LONGEST_TEXT = 2000


def page_in(request: web.Request, name: str = "page") -> int:
    return number(request, name, 1, LAST_PAGE)


def text_in(request: web.Request, name: str) -> str:
    if len(text := request.query.get(name, "").strip()) > LONGEST_TEXT:
        raise Problem(400, f"{name}: expected at most {LONGEST_TEXT} characters")
    return text.replace("\0", "")


def paged(items: list[Json], listing: ResultPage) -> Json:
    return {"items": items, "total": listing.total, "page_size": PAGE_ROWS}


async def with_chat_names(db: Database, items: list[Json]) -> list[Json]:
    names = await directory.chat_names(db, {item["chat"] for item in items})
    return [item | {"chat_name": names.get(item["chat"])} for item in items]


async def panels(hooks: Sequence[Callable[..., Awaitable[Panel]]], *arguments: Any) -> list[Panel]:
    joined: dict[str, list[PanelLine]] = {}
    for hook in hooks:
        with guarded(hook):
            panel = await hook(*arguments)
            joined.setdefault(panel.title, []).extend(panel.lines)
    return [Panel(title, lines) for title, lines in joined.items() if lines]
