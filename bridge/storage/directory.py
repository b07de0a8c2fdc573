"""Finds people, chats and words. It scans, since every turn would pay for an index."""

import asyncio
from collections.abc import Collection, Sequence

from bridge.storage.database import Database, Row, Statement, marks
from bridge.storage.reports import PAGE_ROWS, ResultPage, page_of

MOST_WORDS = 8
SPARE_CHATS = 1000  # beyond those before a page of people, since one person may have many
SAMPLED = 7  # one chat in so many is enough to guess how far back a page of people reaches


def matching(db: Database, search: str, *columns: str) -> Statement:
    """A condition: each word is somewhere in one of the columns, in any letter case."""
    like, conditions, patterns = "LIKE" if db.dialect == "sqlite" else "ILIKE", [], []
    for word in search.translate({ord(sign): f"!{sign}" for sign in "!%_"}).split()[:MOST_WORDS]:
        # The databases know the cases of ASCII letters only, unless they have been set up for more.
        spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.title()}
        either = [f"{column} {like} ? ESCAPE '!'" for _ in spellings for column in columns]
        conditions.append(f"({' OR '.join(either)})")
        patterns += [f"%{spelling}%" for spelling in spellings for _ in columns]
    return Statement(" AND ".join(conditions) or "TRUE", patterns)


def in_groups(routed: Sequence[str]) -> Statement:
    """Selects the conversations of groups. Those that a router has made are in no row of `chats`."""
    return Statement("SELECT conversation FROM chats WHERE private = 0" + " UNION SELECT ?" * len(routed), routed)


async def group_chats(db: Database) -> list[Row]:
    return await db.read("SELECT * FROM chats WHERE private = 0")


def _sightings(routed: Sequence[str], private_since: float = 0) -> Statement:
    """Wherever an account has left its name. Only a private chat's `own_name` is sure to be the present one."""
    groups = in_groups(routed)
    return Statement(
        "SELECT account, name, name AS own_name, active_at AS at FROM chats"
        " WHERE active_at >= ? AND account IS NOT NULL AND (name IS NULL OR name <> '')"
        " UNION ALL SELECT person, author, NULL, max(at) FROM transcript"
        f" WHERE conversation IN ({groups.sql}) AND role = 'user' GROUP BY 1, 2"
        " UNION ALL SELECT person, sender_name, NULL, received_at FROM inbox WHERE turn_id IS NULL AND person <> ''"
        " UNION ALL SELECT account, name, NULL, 0 FROM accounts UNION ALL SELECT account, name, NULL, at FROM bans",
        (private_since, *groups.params),
    )


_NAME = "COALESCE(max(own_name), max(seen.name), '') AS name"


async def people(db: Database, routed: Sequence[str], search: str, page: int) -> ResultPage:
    """The latest first. Grouping all private chats is slow, so those that are recent enough for the page are tried."""
    found, person = matching(db, search, "seen.account", "seen.name"), "COALESCE(person, seen.account)"

    async def read(columns: str, since: float, rest: str = "") -> list[Row]:
        seen = _sightings(routed, since)
        rows = f"({seen.sql}) AS seen LEFT JOIN accounts ON accounts.account = seen.account WHERE {found.sql}"
        return await db.read(f"SELECT {columns} FROM {rows} {rest}", *seen.params, *found.params)

    async def listed() -> list[Row]:
        skipped = (page - 1) * PAGE_ROWS
        sample = f"SELECT active_at FROM chats AS seen WHERE CAST(active_at AS BIGINT) % {SAMPLED} = 0 AND {found.sql}"
        recent = f"{sample} ORDER BY active_at DESC LIMIT 1 OFFSET {(skipped + SPARE_CHATS) // SAMPLED}"
        since = next((row["active_at"] for row in await db.read(recent, *found.params)), 0)
        columns = f"{person} AS person, {_NAME}, max(at) AS at"
        one_page = f"GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT {PAGE_ROWS} OFFSET {skipped}"
        rows = await read(columns, since, one_page)
        is_sure = not since or (len(rows) == PAGE_ROWS and rows[-1]["at"] >= since)
        return rows if is_sure else await read(columns, 0, one_page)

    rows, (counted,) = await asyncio.gather(listed(), read(f"count(DISTINCT {person}) AS total", 0))
    return ResultPage(rows, counted["total"])


async def names_of(db: Database, routed: Sequence[str], accounts: Sequence[str]) -> dict[str, str]:
    """It lacks the accounts that are nowhere on record."""
    seen = _sightings(routed)
    sql = f"SELECT account, {_NAME} FROM ({seen.sql}) AS seen WHERE account IN ({marks(accounts)}) GROUP BY 1"
    return {row["account"]: row["name"] for row in await db.read(sql, *seen.params, *accounts)}


async def chats(db: Database, search: str, page: int) -> ResultPage:
    """The latest first."""
    found = matching(db, search, "chat", "name")
    select = f"SELECT chat, name, private, account, active_at FROM chats WHERE {found.sql} AND chat NOT LIKE 'web:%/%'"
    return await page_of(db, Statement(select, found.params), "active_at DESC", page)


async def chat_names(db: Database, keys: Collection[str]) -> dict[str, str]:
    rows = await db.read(f"SELECT chat, name FROM chats WHERE chat IN ({marks(keys)})", *keys)
    return {row["chat"]: row["name"] for row in rows if row["name"]}


async def last_line(db: Database) -> int:
    return int((await db.read("SELECT COALESCE(max(id), 0) AS id FROM transcript"))[0]["id"])


async def lines_with(db: Database, search: str, ids: range, most: int) -> list[Row]:
    """The latest of those rows of the transcript that have all the words."""
    found = matching(db, search, "text")
    sql = f"SELECT * FROM transcript WHERE id >= ? AND id < ? AND {found.sql} ORDER BY id DESC LIMIT ?"
    return await db.read(sql, ids.start, ids.stop, *found.params, most)
