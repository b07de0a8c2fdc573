"""What is kept about each person between conversations: facts, and a time zone."""

from collections.abc import Sequence

from bridge.storage.database import Database, Row, Statement, update, upsert
from bridge.storage.scope import Scope


def _select(scope: Scope) -> Statement:
    return scope.narrow("SELECT fact FROM memories WHERE {visible} ORDER BY id")


def _select_zone(person: str) -> Statement:
    return Statement("SELECT zone FROM time_zones WHERE person = ?", (person,))


def _facts(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(row["fact"] for row in rows))


async def facts(db: Database, scope: Scope) -> list[str]:
    return _facts(*await db.read_all(_select(scope)))


async def zone(db: Database, person: str) -> str | None:
    (rows,) = await db.read_all(_select_zone(person))
    return rows[0]["zone"] if rows else None


async def facts_and_zone(db: Database, scope: Scope) -> tuple[list[str], str | None]:
    known, zones = await db.read_all(_select(scope), _select_zone(scope.person))
    return _facts(known), zones[0]["zone"] if zones else None


async def add(db: Database, scope: Scope, fact: str, most: int) -> bool:
    """Returns False if there is no room for it."""
    _, known = await db.write(scope.insert("memories", most, fact=fact), _select(scope))
    return fact in _facts(known)


def remove(scope: Scope, fact: str) -> Statement:
    return scope.narrow("DELETE FROM memories WHERE {visible} AND fact = ?", fact)


def clear(scope: Scope) -> Statement:
    return scope.narrow("DELETE FROM memories WHERE {visible}")


def set_zone(person: str, name: str | None) -> Statement:
    if name is None:
        return Statement("DELETE FROM time_zones WHERE person = ?", (person,))
    return upsert("time_zones", "person", person=person, zone=name)


def merge(old_person: str, new_person: str) -> list[Statement]:
    """Every fact is kept, even past the cap. If both have chosen a zone, the new person's stays."""
    if old_person == new_person:
        return []
    return [
        Statement(
            "DELETE FROM memories WHERE person = ?"
            " AND (chat, fact) IN (SELECT chat, fact FROM memories WHERE person = ?)",
            (old_person, new_person),
        ),
        update("memories", "person", old_person, person=new_person),
        Statement(
            "INSERT INTO time_zones (person, zone) SELECT ?, zone FROM time_zones WHERE person = ?"
            " ON CONFLICT DO NOTHING",
            (new_person, old_person),
        ),
        set_zone(old_person, None),
    ]
