"""All of one person's messages, whether or not they started a turn."""

import time
from collections.abc import Collection, Sequence

from bridge.storage.database import Database, Row, Statement, marks
from bridge.storage.directory import in_groups
from bridge.storage.personal import among
from bridge.storage.reports import ResultPage, page_of
from bridge.storage.tidying import DAY, PASSING_DAYS

SHOWN_CHARACTERS = 300


async def of_person(db: Database, routed: Sequence[str], accounts: Sequence[str], page: int) -> ResultPage:
    """The latest first. No index leads from a person to their rows, so each kind is found by one that there is."""
    groups, theirs = in_groups(routed), among(accounts)
    own = await db.read(f"SELECT chat, conversation FROM chats WHERE {among(accounts, 'account')}", *accounts)
    private = list({row[column] for row in own for column in ("chat", "conversation")})
    said = (
        f"SELECT chat, message_id, turn_id, substr(text, 1, {SHOWN_CHARACTERS}) AS text, NULL AS payload,"
        " 'message' AS kind, 'taken' AS state, NULL AS reason, at FROM transcript"
        f" WHERE role = 'user' AND {theirs} AND conversation IN"
    )
    others = f"SELECT chat, event_id, NULL, NULL, payload, kind, state, reason, received_at FROM inbox WHERE {theirs}"
    before_recent = "SELECT id FROM inbox WHERE received_at < ? ORDER BY id DESC LIMIT 1"
    parts = (
        Statement(f"{said} ({marks(private)})", (*accounts, *private)),
        Statement(f"{said} ({groups.sql})", (*accounts, *groups.params)),
        Statement(f"{others} AND turn_id IS NULL AND received_at > 0", accounts),
        Statement(
            f"{others} AND id > COALESCE(({before_recent}), 0) AND turn_id <> '' AND reason IS NOT NULL",
            (*accounts, time.time() - PASSING_DAYS * DAY),
        ),
    )
    select = Statement(" UNION ALL ".join(part.sql for part in parts), [each for part in parts for each in part.params])
    return await page_of(db, select, "at DESC, message_id DESC", page, is_short=True)


async def turns(db: Database, turn_ids: Collection[str]) -> dict[str, Row]:
    return {row["id"]: row for row in await db.read(f"SELECT * FROM turns WHERE id IN ({marks(turn_ids)})", *turn_ids)}
