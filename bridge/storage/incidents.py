"""What health checks read and write, and which faults the admins have been told of."""

import time
from collections.abc import Collection

from bridge.common.ids import new_id
from bridge.storage.database import Database, Row, Statement, insert, marks, update, upsert
from bridge.storage.inbox import OPEN
from channels.messages import Chat


def probe() -> Statement:
    return upsert("write_probe", "id", id=1, at=time.time())


async def queues(db: Database) -> list[Row]:
    """For each person in each chat with work: its oldest part, and whether a turn is asking for approval."""
    return await db.read(
        "SELECT conversation, chat, person, min(since) AS since, max(asking) AS asking FROM ("
        " SELECT conversation, chat, person, received_at AS since, 0 AS asking FROM inbox"
        f" WHERE {OPEN}"
        " UNION ALL SELECT conversation, chat, person, started_at, CASE WHEN state = 'asking' THEN 1 ELSE 0 END"
        " FROM turns WHERE state <> 'finished') AS work GROUP BY conversation, chat, person"
    )


async def snapshot_damaged_since(db: Database, moment: float) -> bool:
    return bool(await db.read("SELECT 1 FROM damaged_snapshots WHERE found_at > ? LIMIT 1", moment))


async def untold(db: Database, subject: str, over_after: float) -> str | None:
    """Records that a fault is seen now. Returns its incident's id, unless the admins have been told of it."""
    now = time.time()
    seen = "(subject) DO UPDATE SET seen_at = excluded.seen_at RETURNING id, told"
    _, (row,) = await db.write(
        Statement("DELETE FROM incidents WHERE subject = ? AND seen_at < ?", (subject, now - over_after)),
        insert("incidents", seen, subject=subject, id=new_id(), seen_at=now),
    )
    return None if row["told"] else row["id"]


def told(incident: str) -> Statement:
    return update("incidents", "id", incident, told=1)


async def private_chat(db: Database, account: str) -> Chat | None:
    """It reads every chat, so it is for rare use."""
    rows = await db.read("SELECT chat FROM chats WHERE account = ? ORDER BY active_at DESC LIMIT 1", account)
    return Chat.from_key(rows[0]["chat"]).parent if rows else None


async def admins(db: Database, configured: Collection[str]) -> dict[str, str]:
    """The person behind each admin's account."""
    rows = await db.read(
        f"SELECT account, person FROM accounts WHERE role = 'admin' OR account IN ({marks(configured)})", *configured
    )
    return {account: account for account in configured} | {row["account"]: row["person"] for row in rows}
