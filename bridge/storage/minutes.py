"""What each person has sent in each minute, and which limits they have been told of."""

import time
from enum import StrEnum

from bridge.storage.accounts import PERSON
from bridge.storage.database import Statement, insert

EVERYONE = "*"
MINUTE = 60


class Lane(StrEnum):
    """Each is counted by itself, so that a flood in one closes no other."""

    MESSAGE = "messages"  # whatever asks for a turn
    COMMAND = "commands"
    URGENT = "stops and approvals"
    EDIT = "edits"
    OVERHEARD = "overheard lines"
    RELAYED = "relayed messages"
    GUESS = "guesses"
    REFUSED = "refusals"  # past this, not even their keys are stored


def around(account: str, sent_at: float) -> Statement:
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
