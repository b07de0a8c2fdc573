"""Each person's time zone, and the date in it."""

from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from bridge.turns.turn import Turn

if TYPE_CHECKING:
    from bridge.app import App


def attach(app: "App") -> None:
    async def today(turn: Turn) -> str:
        """The date and not the time, so that providers can cache the prompt all day."""
        timezone = app.settings.config.assistant.timezone
        return f"Today is {datetime.now(ZoneInfo(timezone)):%A, %Y-%m-%d} ({timezone})."

    app.toolbox.briefings.append(today)
