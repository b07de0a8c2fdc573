"""What each person has used, by the day and by the minute, and which limits they have been told of."""

import time

from bridge.storage.accounts import PERSON
from bridge.storage.database import Statement, insert

EVERYONE = "*"
MINUTE = 60
_SUMS = (
    "SELECT CAST(COALESCE(sum(tokens), 0) AS BIGINT) AS tokens, COALESCE(sum(money), 0) AS money,"
    " COALESCE(sum(turns), 0) AS turns FROM usage WHERE day = ?"
)


def spent_by(account: str, day: str) -> Statement:
    """Spending is kept for each account and added up for the person, so linking and unlinking wipes none of it."""
    linked = f"SELECT account FROM accounts WHERE person = {PERSON} UNION SELECT {PERSON}"
    return Statement(f"{_SUMS} AND person IN ({linked})", (day, *(account,) * 4))


def spent_by_everyone(day: str) -> Statement:
    return Statement(_SUMS, (day,))


def add_turn(account: str, day: str, tokens: int, money: float) -> Statement:
    sums = "tokens = usage.tokens + excluded.tokens, money = usage.money + excluded.money, turns = usage.turns + 1"
    return insert(
        "usage", f"(day, person) DO UPDATE SET {sums}", person=account, day=day, tokens=tokens, money=money, turns=1
    )


def minutes_around(account: str, sent_at: float) -> Statement:
    """Later ones too, since events from different chats do not arrive in the order in which they were sent."""
    return Statement(
        f"SELECT * FROM minutes WHERE person IN ({PERSON}, ?) AND opened_at > ? AND opened_at < ?"
        " ORDER BY person, opened_at",
        (account, account, EVERYONE, sent_at - MINUTE, sent_at + MINUTE),
    )


def count(person: str, lane: str, opened_at: float) -> Statement:
    more = "(person, opened_at, lane) DO UPDATE SET used = minutes.used + 1"
    return insert("minutes", more, person=person, opened_at=opened_at, lane=lane, used=1)


def told(account: str) -> Statement:
    return Statement(
        f"SELECT about FROM limits_told WHERE person = {PERSON} AND expires_at > ?", (account, account, time.time())
    )


def mark_told(person: str, about: str, expires_at: float) -> Statement:
    later = "(person, about) DO UPDATE SET expires_at = excluded.expires_at"
    return insert("limits_told", later, person=person, about=about, expires_at=expires_at)


def drop_expired(oldest_judged: float) -> list[Statement]:
    return [
        Statement("DELETE FROM minutes WHERE opened_at < ?", (oldest_judged - MINUTE,)),
        Statement("DELETE FROM limits_told WHERE expires_at < ?", (time.time(),)),
    ]
