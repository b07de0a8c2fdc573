"""The day, and whether spending has reached one of its limits."""

from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bridge.api import Overrun, Settings
from bridge.features.budgets.config import Budgets


def reached(settings: Settings, spent: Callable[[], tuple[float, float]], *, total: bool) -> Overrun | None:
    """`spent` gives tokens and money, and is asked only if there is a limit."""
    for index, unit in enumerate(("tokens", "money")):
        key = f"{'total_' if total else ''}{unit}_per_day"
        if (limit := getattr(settings.of(Budgets), key)) and limit <= spent()[index]:
            phrase = "limit_total_day" if total else f"limit_{unit}"
            return Overrun(f"over the budget {key} = {limit}", phrase, limit, midnight(settings))
    return None


def now(settings: Settings) -> datetime:
    return datetime.now(ZoneInfo(settings.config.assistant.timezone))


def today(settings: Settings) -> str:
    return now(settings).date().isoformat()


def midnight(settings: Settings) -> float:
    return (now(settings) + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
