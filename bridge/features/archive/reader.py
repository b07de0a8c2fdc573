"""Reads what was said in one chat, and in those that are joined to it now."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.api import ChatRecord, Context, Row, Statement, chats, marks
from bridge.features.archive import indexing, ranking
from bridge.features.archive.config import ArchiveLimits
from bridge.features.archive.keeping import DAY
from bridge.features.archive.lines import OVERHEARD, SHELVES, TRANSCRIPT, Line, Shelf, decode
from channels.messages import Chat, Sender

ROWS_AT_ONCE = 250
INDEXING_SECONDS = 10
REPLY_WITHIN = 50  # rows after its question, since other people's turns come between


class Found(NamedTuple):
    matches: list[list[Line]]  # each with the assistant's reply to it, if there was one
    is_cut: bool  # a word is so common that only its latest lines were looked at
    is_indexed: bool


class ArchiveReader:
    """A row is shown only if its chat still belongs to the conversation: rooms change, and accounts unlink."""

    def __init__(self, context: Context, turn_id: str | None = None) -> None:
        self._context, self._db, self._turn_id = context, context.db, turn_id
        self._kept_since = time.time() - context.settings.of(ArchiveLimits).overheard_days * DAY
        self.records: dict[str, ChatRecord | None] = {context.record.chat.key: context.record}  # None: not shown

    async def conversations(self) -> list[str]:
        """With those that its linked chats had before."""
        record = self._context.record
        linked = await chats.attached_to(self._db, record.conversation) if record.private else []
        return [record.conversation, *linked]

    async def latest(self, since: float, most: int) -> list[Line]:
        """Newest first."""
        lines = []
        for conversation, shelf in itertools.product(await self.conversations(), SHELVES):
            lines += await self._latest_on(shelf, conversation, since, most)
        return sorted(once_each(lines), key=lambda line: -line.at)[:most]

    async def search(self, attempts: Sequence[Sequence[str]], since: float, most: int) -> Found:
        conversations, is_indexed = await self.conversations(), False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(INDEXING_SECONDS):
                for conversation, shelf in itertools.product(conversations, SHELVES):
                    await indexing.catch_up(self._db, conversation, shelf)
                is_indexed = True
        for terms in attempts:
            matches, is_cut = await ranking.rank(self._db, conversations, terms)
            if rows := await self._best(matches, conversations, since, most):
                break
        return Found(await self._with_replies(rows), is_cut, is_indexed)

    async def _latest_on(self, shelf: Shelf, conversation: str, since: float, most: int) -> list[Line]:
        sql = f"{shelf.select} WHERE conversation = ? AND id < ? ORDER BY id DESC LIMIT {ROWS_AT_ONCE}"
        lines, before = list[Line](), 2**63 - 1
        while len(lines) < most and (rows := await self._db.read(sql, conversation, before)):
            lines = once_each([*lines, *map(decode, await self._shown(shelf, rows, since))])
            if len(rows) < ROWS_AT_ONCE or rows[-1]["at"] < since:
                break
            before = rows[-1]["id"]
        return lines

    async def _best(
        self, matches: Sequence[ranking.Match], conversations: Sequence[str], since: float, most: int
    ) -> list[Row]:
        """Of equal matches, the newer comes first. The two tables' ids say nothing about that."""
        scored = list[tuple[float, Row]]()
        for shelf in SHELVES:
            left, enough = iter(match for match in matches if match.shelf is shelf), len(scored) + most
            while len(scored) < enough and (some := {m.id: m.score for m in itertools.islice(left, ROWS_AT_ONCE)}):
                rows = await self._db.read(f"{shelf.select} WHERE id IN ({marks(some)})", *some)
                own = [row for row in rows if row["conversation"] in conversations]  # two hashes can be the same
                scored += [(some[row["id"]], row) for row in await self._shown(shelf, own, since)]
        return [row for _, row in sorted(scored, key=lambda pair: (-pair[0], -pair[1]["at"]))[:most]]

    async def _with_replies(self, rows: Sequence[Row]) -> list[list[Line]]:
        """An answer seldom repeats the words of its question."""
        sql = (
            f"SELECT * FROM ({TRANSCRIPT.select} WHERE conversation = ? AND id > ? ORDER BY id LIMIT {REPLY_WITHIN})"
            " AS later WHERE turn_id = ? AND role = 'assistant'"
        )
        replies = await self._db.read_all(*(Statement(sql, (r["conversation"], r["id"], r["turn_id"])) for r in rows))
        return [list(map(decode, (row, *reply))) for row, reply in zip(rows, replies, strict=True)]

    async def _shown(self, shelf: Shelf, rows: Sequence[Row], since: float) -> list[Row]:
        here, bot = self._context.record, self._context.bot
        for key in {row["chat"] for row in rows} - self.records.keys():
            record = await chats.load(self._db, Chat.from_key(key))
            belongs = record and bot.conversation_of(record) == here.conversation
            self.records[key] = record if belongs else None
        since = max(since, self._kept_since) if shelf is OVERHEARD else since
        return [row for row in rows if row["at"] >= since and self._may_show(row)]

    def _may_show(self, row: Row) -> bool:
        if not (record := self.records[row["chat"]]) or row["role"] == "marker":
            return False
        if row["turn_id"] and row["turn_id"] == self._turn_id:
            return False
        platform, _, sender = row["account"].partition(":")
        return platform != record.chat.platform or not self._context.bot.denies(record, Sender(sender))


def once_each(lines: Iterable[Line]) -> list[Line]:
    """A message is stored again by /retry, or when an overheard one turns out to be for the bot."""
    first: dict[object, Line] = {}
    for line in lines:
        first.setdefault((line.chat, line.message_id) if line.message_id else line, line)
    return list(first.values())
