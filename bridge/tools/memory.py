from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.app import App


def attach(app: "App") -> None: ...
