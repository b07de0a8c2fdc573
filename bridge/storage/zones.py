"""The time zone that each person has chosen."""

from zoneinfo import ZoneInfo

from bridge.storage.database import Database, Query, Statement, upsert


def of(person: str, default: str) -> Query[ZoneInfo]:
    select = Statement("SELECT zone FROM time_zones WHERE person = ?", (person,))
    return Query([select], lambda rows: ZoneInfo(rows[0][0]["zone"] if rows[0] else default))


async def has_chosen(db: Database, person: str) -> bool:
    return bool(await db.read("SELECT 1 FROM time_zones WHERE person = ?", person))


def choose(person: str, name: str | None) -> Statement:
    if name is None:
        return Statement("DELETE FROM time_zones WHERE person = ?", (person,))
    return upsert("time_zones", "person", person=person, zone=name)


def merge(account: str, person: str) -> list[Statement]:
    """If both have chosen one, the person's stays."""
    return [_copy(account, person), choose(account, None)]


def split(account: str, person: str, _: str) -> list[Statement]:
    """The account keeps the zone that its reminders go by."""
    return [_copy(person, account)]


def _copy(source: str, target: str) -> Statement:
    sql = "INSERT INTO time_zones (person, zone) SELECT ?, zone FROM time_zones WHERE person = ? ON CONFLICT DO NOTHING"
    return Statement(sql, (target, source))
