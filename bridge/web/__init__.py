"""The HTTP server: the chat page and its API, the dashboard, health and metrics."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.app import App


def attach(app: "App") -> None:
    from bridge.web.site import Site

    Site(app).attach()
