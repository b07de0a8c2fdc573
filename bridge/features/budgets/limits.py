"""The day, and whether spending has reached one of its limits."""

from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bridge.api import Overrun, Settings
from bridge.features.budgets.config import Budgets

_OWN = (0, "tokens_per_day", "limit_tokens"), (1, "money_per_day", "limit_money")
_EVERYONES = (0, "total_tokens_per_day", "limit_total_day"), (1, "total_money_per_day", "limit_total_day")


def reached(settings: Settings, spent: Callable[[], tuple[float, float]], *, total: bool) -> Overrun | None:
    """`spent` gives tokens and money, and is asked only if there is a limit."""
    limits = settings.of(Budgets)
    for index, key, phrase in _EVERYONES if total else _OWN:
        if (limit := getattr(limits, key)) and limit <= spent()[index]:
            return Overrun(f"over the budget {key} = {limit}", phrase, limit, midnight(settings))
    return None


def now(settings: Settings) -> datetime:
    return datetime.now(ZoneInfo(settings.config.assistant.timezone))


def today(settings: Settings) -> str:
    return now(settings).date().isoformat()


def midnight(settings: Settings) -> float:
    return (now(settings) + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
