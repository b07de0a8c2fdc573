"""Tokens and money for each day, which ends at midnight in the assistant's time zone."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from bridge.api import (
    Command,
    CommandCall,
    Database,
    Overrun,
    Query,
    Registry,
    Row,
    Settings,
    Statement,
    TurnContext,
    TurnEnd,
    figure,
    local_time,
)
from bridge.features.budgets import store
from bridge.features.budgets.config import Budgets, PricedModels

CHARTED_DAYS = 30


def setup(registry: Registry) -> None:
    registry.config += [Budgets, PricedModels]
    registry.phrases.append(Path(__file__).with_name("phrases.toml"))
    registry.tables.append(store.TABLE)
    registry.quotas.append(_overrun)
    registry.in_commit.append(_charge)
    registry.commands.append(Command("usage", _show_usage))
    registry.reports.append(("charts", _chart))


def _overrun(settings: Settings, account: str) -> Query[Overrun | None]:
    limits, day = settings.of(Budgets), _today(settings)

    def first_reached(answers: list[list[Row]]) -> Overrun | None:
        for prefix, (spent,) in zip(("", "total_"), answers, strict=False):
            for unit in ("tokens", "money"):
                key = f"{prefix}{unit}_per_day"
                if 0 < (limit := getattr(limits, key)) <= spent[unit]:
                    phrase = "limit_total_day" if prefix else f"limit_{unit}"
                    return Overrun(f"over the budget {key} = {limit}", phrase, limit, _midnight(settings))
        return None

    # Everyone's sum costs a row for each person, so it is read only if it has a limit.
    total = [store.spent_by_everyone(day)] if limits.total_tokens_per_day or limits.total_money_per_day else []
    return Query([store.spent_by(account, day), *total], first_reached)


def _charge(turn: TurnContext, end: TurnEnd) -> Iterator[Statement]:
    tokens, money = sum(use.tokens_weighed for use in end.uses), sum(use.cost for use in end.uses)
    if end.uses:
        yield store.add_turn(turn.account, _today(turn.settings), tokens, money)


async def _show_usage(call: CommandCall) -> str:
    settings = call.settings
    day, limits = _today(settings), settings.of(Budgets)
    (own,), (total,) = await call.db.read_all(store.spent_by(call.account, day), store.spent_by_everyone(day))
    parts = [call.say("usage_yours"), _spending(call, own, limits.tokens_per_day, limits.money_per_day)]
    if call.admin and call.record.private:
        everyone = _spending(call, total, limits.total_tokens_per_day, limits.total_money_per_day)
        parts += [call.say("usage_everyone"), everyone]
    return "\n\n".join([*parts, call.say("usage_resets", resets=local_time(settings, _midnight(settings)))])


def _spending(call: CommandCall, spent: Row, most_tokens: int, most_money: float) -> str:
    figures: dict[str, tuple[float, float]] = {"turns": (spent["turns"], 0), "tokens": (spent["tokens"], most_tokens)}
    if spent["money"] or most_money:
        figures["money"] = spent["money"], most_money
    return "\n".join(
        "- " + call.say(f"usage_{unit}", used=figure(used) + (f" / {figure(most)}" if most else ""))
        for unit, (used, most) in figures.items()
    )


async def _chart(db: Database, settings: Settings) -> dict[str, Any]:
    days = [(_now(settings) - timedelta(days=back)).date().isoformat() for back in reversed(range(CHARTED_DAYS))]
    spent = {row["day"]: dict(row) for row in await store.by_day(db, days[0])}
    return {"spend": [spent.get(day) or {"day": day, "tokens": 0, "money": 0} for day in days]}


def _now(settings: Settings) -> datetime:
    return datetime.now(ZoneInfo(settings.config.assistant.timezone))


def _today(settings: Settings) -> str:
    return _now(settings).date().isoformat()


def _midnight(settings: Settings) -> float:
    return (_now(settings) + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
