"""Tokens and money for each day, which ends at midnight in the assistant's time zone."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bridge.commands.registry import Call
from bridge.config.schema import Config
from bridge.config.settings import Settings
from bridge.intake.access import account
from bridge.storage import usage
from bridge.storage.database import Database, Row, Statement
from bridge.turns.turn import Turn
from turnreply import Outcome

TOKENS_PER_PRICE = 1_000_000
OVER_BUDGET = "over the budget"  # how each such reason begins


@dataclass(frozen=True, slots=True)
class Overrun:
    """A limit that has been reached."""

    reason: str  # it names the figure, so reaching a limit that has been raised is news again
    phrase: str
    limit: float
    resets_at: float

    def notice(self, settings: Settings, locale: str | None) -> str:
        resets = _local(settings.config, max(self.resets_at, time.time()))
        return settings.wording.say(self.phrase, locale, limit=_figure(self.limit), resets=resets)

    def mark_told(self, person: str) -> Statement:
        # A backlog may break the limit in many minutes that are long over, and one notice does for them all.
        now = time.time()
        return usage.mark_told(person, self.reason, self.resets_at if self.resets_at > now else now + usage.MINUTE)


def questions(config: Config, account: str) -> list[Statement]:
    """For `overrun`. Everyone's sum costs a row for each person, so it is read only if it has a limit."""
    day = _today(config)
    own = usage.spent_by(account, day)
    has_total = config.limits.total_tokens_per_day or config.limits.total_money_per_day
    return [own, usage.spent_by_everyone(day)] if has_total else [own]


def overrun(config: Config, answers: Sequence[Sequence[Row]]) -> Overrun | None:
    for prefix, (spent,) in zip(("", "total_"), answers, strict=False):
        for unit in ("tokens", "money"):
            key = f"{prefix}{unit}_per_day"
            if 0 < (limit := getattr(config.limits, key)) <= spent[unit]:
                phrase = "limit_total_day" if prefix else f"limit_{unit}"
                return Overrun(f"{OVER_BUDGET} {key} = {limit}", phrase, limit, _midnight(config))
    return None


class Budgets:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings

    async def object_to(self, turn: Turn) -> str | None:
        """A message may have been accepted before the budget ran out."""
        config = self._settings.config
        if not (over := overrun(config, await self._db.read_all(*questions(config, account(turn.asked))))):
            return None
        await self._db.write(over.mark_told(turn.person))
        return over.notice(self._settings, turn.asked.sender.locale)

    def charge(self, turn: Turn, _: Outcome) -> Iterator[Statement]:
        config, tokens, money = self._settings.config, 0, 0.0
        calls = [step for step in turn.caller.steps if step["kind"] == "model"]
        for call in calls:
            asked, written = call.get("tokens_in", 0), call.get("tokens_out", 0)
            model = config.all_models.get(call["name"], config.model)
            tokens += asked + written
            money += (asked * model.price_in + written * model.price_out) / TOKENS_PER_PRICE
        if calls:
            yield usage.add_turn(account(turn.asked), _today(config), tokens, money)


async def show_usage(call: Call) -> str:
    config = call.settings.config
    day, limits = _today(config), config.limits
    (own,), (total,) = await call.db.read_all(
        usage.spent_by(account(call.request.event), day), usage.spent_by_everyone(day)
    )
    parts = [call.say("usage_yours"), _spending(call, own, limits.tokens_per_day, limits.money_per_day)]
    if call.admin and call.record.private:
        everyone = _spending(call, total, limits.total_tokens_per_day, limits.total_money_per_day)
        parts += [call.say("usage_everyone"), everyone]
    return "\n\n".join([*parts, call.say("usage_resets", resets=_local(config, _midnight(config)))])


def _spending(call: Call, spent: Row, most_tokens: int, most_money: float) -> str:
    figures: dict[str, tuple[float, float]] = {"turns": (spent["turns"], 0), "tokens": (spent["tokens"], most_tokens)}
    if spent["money"] or most_money:
        figures["money"] = spent["money"], most_money
    return "\n".join(
        "- " + call.say(f"usage_{unit}", used=_figure(used) + (f" / {_figure(most)}" if most else ""))
        for unit, (used, most) in figures.items()
    )


def _figure(number: float) -> str:
    return f"{number:,.6f}".rstrip("0").rstrip(".")


def _now(config: Config) -> datetime:
    return datetime.now(ZoneInfo(config.assistant.timezone))


def _today(config: Config) -> str:
    return _now(config).date().isoformat()


def _midnight(config: Config) -> float:
    return (_now(config) + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


def _local(config: Config, seconds: float) -> str:
    moment = datetime.fromtimestamp(math.ceil(seconds), ZoneInfo(config.assistant.timezone))
    return f"{moment:%Y-%m-%d %H:%M:%S %Z}"
