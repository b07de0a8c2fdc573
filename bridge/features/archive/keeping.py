"""Keeps the lines that groups said among themselves, for as long as the limits allow and their authors want."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bridge.api import (
    Bot,
    Context,
    Database,
    Purge,
    Statement,
    StoredTable,
    as_text,
    citations,
    insert,
    marks,
    message_labels,
    purge,
    storable,
    update,
)
from bridge.features.archive.config import ArchiveLimits
from channels.messages import Chat

DAY = 24 * 3600


def keep(context: Context, conversation: str) -> list[Statement]:
    event = context.event
    source, text = message_labels(event.chat, event.target or event.id)[0], storable(event.text)
    if event.kind == "edit":
        return [update("overheard_lines", "source", source, text=text)]
    if not context.settings.of(ArchiveLimits).overheard_days:
        return []
    enclosed = storable(as_text(replace(event, text="")))
    return [
        insert(
            "overheard_lines",
            "DO NOTHING",
            conversation=conversation,
            chat=event.chat.key,
            message_id=event.id,
            source=source,
            person=context.person,
            account=context.account,
            author=event.sender.plain_name,
            text=text,
            enclosed=enclosed and f"\n{enclosed}",
            at=min(time.time(), event.sent_at + 1),  # whole seconds would put it before the reply that it follows
        )
    ]


async def expire(bot: Bot) -> None:
    limits = bot.settings.of(ArchiveLimits)
    await purge(bot.db, Purge("overheard_lines", "id", "at < ?", [time.time() - limits.overheard_days * DAY]))
    crowded = "SELECT conversation FROM overheard_lines GROUP BY conversation HAVING count(*) > ?"
    for row in await bot.db.for_scans().read(crowded, limits.overheard_lines):
        newest_first = "SELECT id FROM overheard_lines WHERE conversation = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        for last in await bot.db.for_scans().read(newest_first, row["conversation"], limits.overheard_lines):
            older = "conversation = ? AND id <= ?"
            await purge(bot.db, Purge("overheard_lines", "id", older, [row["conversation"], last["id"]]))


def _holders(labels: Sequence[str]) -> Statement:
    sql = f"SELECT conversation, source AS label FROM overheard_lines WHERE source IN ({marks(labels)})"
    return Statement(sql, labels)


async def _of_deleted(db: Database, labels: Sequence[str]) -> list[Statement]:
    own = Statement(f"DELETE FROM overheard_lines WHERE source IN ({marks(labels)})", labels)
    return [own, *await _without_forwards(db, labels)]


async def _without_forwards(db: Database, labels: Sequence[str]) -> list[Statement]:
    return [
        update("overheard_lines", "source", message_labels(Chat.from_key(row["chat"]), row["event_id"])[0], enclosed="")
        for row in await citations.of(db, labels)
        if row["forwarded"]
    ]


TABLE = StoredTable(
    "overheard_lines",
    "id",
    hidden=("enclosed",),
    aged_by="at",
    before_erasure=_without_forwards,
    on_deletion=_of_deleted,
    holders=_holders,
)
