"""Facts about each person, kept between conversations."""

from functools import partial

from bridge.api import Database, Query, Scope, Statement, StoredTable, take_back, update


def facts(scope: Scope) -> Query[list[str]]:
    select = scope.narrow("SELECT fact FROM memories WHERE {visible} ORDER BY id")
    return Query([select], lambda rows: list(dict.fromkeys(row["fact"] for row in rows[0])))


async def add(db: Database, scope: Scope, fact: str, most: int) -> bool:
    """Returns False if there is no room for it."""
    known = facts(scope)
    _, *rows = await db.write(scope.insert("memories", most, fact=fact), *known.statements)
    return fact in known.result(rows)


def remove(scope: Scope, fact: str) -> Statement:
    return scope.narrow("DELETE FROM memories WHERE {visible} AND fact = ?", fact)


def clear(scope: Scope) -> Statement:
    return scope.narrow("DELETE FROM memories WHERE {visible}")


def _merge(account: str, person: str) -> list[Statement]:
    """Every fact is kept, even past the cap."""
    repeats = (
        "DELETE FROM memories WHERE person = ? AND (chat, fact) IN (SELECT chat, fact FROM memories WHERE person = ?)"
    )
    return [Statement(repeats, (account, person)), update("memories", "person", account, person=person)]


TABLE = StoredTable("memories", "id", merge=_merge, split=partial(take_back, "memories"))
