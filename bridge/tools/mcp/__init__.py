"""The tools of MCP servers. The SDK is slow to import, so only `session` names it, and that is loaded in a thread."""

from typing import TYPE_CHECKING

from bridge.tools.mcp.catalogue import Catalogue
from bridge.tools.mcp.link import Link, probe

if TYPE_CHECKING:
    from bridge.app import App

__all__ = ["attach", "probe"]


def attach(app: "App") -> None:
    for name, server in app.settings.config.mcp.items():
        link = Link(name, server, app.db)
        catalogue = Catalogue(link, app.settings)
        app.jobs.append(link.keep_up)
        app.toolbox.sources.append(catalogue.offered)
        app.toolbox.finders.append(catalogue.find)
