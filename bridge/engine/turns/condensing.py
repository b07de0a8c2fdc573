"""Sums up the exchanges of sittings that are over, while nobody waits for it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.common.ids import new_id
from bridge.engine.agent.compaction import brief_summary, pays
from bridge.engine.history.live import History
from bridge.engine.history.sittings import (
    KEPT_EXCHANGES,
    PAUSE_SECONDS,
    PRESENT_FOR,
    before_latest,
    before_those_present,
)
from bridge.engine.history.snapshots import DamagedSnapshot, DatabaseSnapshots, Snapshot
from bridge.engine.hooks.meters import OverLimit
from bridge.engine.turns.discretion import Discretion
from bridge.engine.turns.metering import Metering
from bridge.engine.turns.services import Services
from bridge.engine.turns.turn import Turn
from bridge.llm.messages import Message
from bridge.llm.models import Caller
from bridge.storage import chats, inbox
from channels.backoff import at_most

log = logging.getLogger(__name__)

AT_ONCE = 2  # so that most of the model's slots are left to people
CHECK_SECONDS = 1.0  # by the wall clock, which unlike the event loop's goes on while a machine sleeps
STORE_SECONDS = 120


class _Due(NamedTuple):
    turn_id: str  # the conversation's latest, whose person pays
    at: float
    is_pause: bool  # else a group has moved on to other people


@dataclass
class _Written:
    seen: list[Message]  # what the history must still begin with
    count: int  # of messages that the summary replaces
    summary: Message
    is_pause: bool
    taken: asyncio.Event = field(default_factory=asyncio.Event)


class Condenser:
    """What is due is kept only in memory. After a restart it waits for the conversation's next pause."""

    def __init__(self, services: Services) -> None:
        self._services, self._db, self._snapshots = services, services.db, DatabaseSnapshots(services.db)
        self._due: dict[str, _Due] = {}  # by conversation
        self._written: dict[str, _Written] = {}
        self._busy: set[str] = set()
        self._any_due, self._slots = asyncio.Event(), asyncio.Semaphore(AT_ONCE)

    def note(self, turn: Turn) -> None:
        """After each turn."""
        conversation, messages = turn.history.snapshot.conversation_id, turn.history.messages
        self._due.pop(conversation, None)
        if not (turn.may_condense and turn.live):
            return
        is_crowded = not turn.record.private and len(messages) > 2 * PRESENT_FOR and _count(messages, is_pause=False)
        if is_crowded or len(messages) > 2 * KEPT_EXCHANGES:
            self._due[conversation] = _Due(turn.id, time.time() + (0 if is_crowded else PAUSE_SECONDS), not is_crowded)
            self._any_due.set()

    async def keep_condensing(self, wake: Callable[[str], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            while await self._any_due.wait():
                now = time.time()
                for conversation in [key for key, due in self._due.items() if due.at <= now and key not in self._busy]:
                    self._busy.add(conversation)
                    tasks.create_task(self._condense(conversation, self._due.pop(conversation), wake))
                if not self._due:
                    self._any_due.clear()
                await asyncio.sleep(CHECK_SECONDS)

    async def store(self, conversation: str) -> None:
        """For the conversation's worker, while it holds no history. A summary of words that have gone is dropped."""
        if not (written := self._written.pop(conversation, None)):
            return
        try:
            if snapshot := await self._load(conversation):
                messages = snapshot.messages
                if written.seen == (messages if written.is_pause else messages[: len(written.seen)]):
                    kept = [written.summary, *messages[written.count :]]
                    await self._db.write(*History(snapshot).replace(replace(snapshot, messages=kept)))
        finally:
            written.taken.set()

    async def _condense(self, conversation: str, due: _Due, wake: Callable[[str], None]) -> None:
        try:
            async with self._slots:
                written = await self._write(conversation, due)
            if written:
                self._written[conversation] = written
                wake(conversation)
                await at_most(STORE_SECONDS, written.taken.wait())
        except OverLimit:
            log.info("No summary for %s, since a budget is used up", conversation)
        except Exception:
            log.exception("Could not sum up %s", conversation)
        finally:
            self._written.pop(conversation, None)
            self._busy.discard(conversation)

    async def _write(self, conversation: str, due: _Due) -> _Written | None:
        services = self._services
        if services.settings.config.assistant.context != "lean" or not (snapshot := await self._load(conversation)):
            return None
        messages = snapshot.messages
        turn_ids = [message.turn for message in messages if message.turn]
        if due.turn_id not in (turn_ids[-1:] if due.is_pause else turn_ids):
            return None
        count = _count(messages, is_pause=due.is_pause)
        if not (count and (turn := await self._turn_like(conversation, due.turn_id))):
            return None
        turn.caller.metered = metering = Metering(services, turn)
        try:
            summary = await brief_summary(
                services.models, turn.caller, messages[:count], Discretion(services, turn).for_summary
            )
        finally:
            try:
                if await inbox.of_turn(self._db, due.turn_id):  # else a charge could bring back an erased person
                    await metering.store()
            finally:
                metering.close()
        seen = messages if due.is_pause else messages[:count]
        return _Written(seen, count, summary, due.is_pause) if summary else None

    async def _turn_like(self, conversation: str, turn_id: str) -> Turn | None:
        """It counts as resumed, so that the quotas are asked first. None if that turn's messages have gone."""
        requests = (await inbox.of_turn(self._db, turn_id))[-1:]
        if not (requests and (record := await chats.load(self._db, requests[0].event.chat))):
            return None
        record = replace(record, conversation=conversation)
        profile = self._services.settings.profile(record, admin=requests[0].admin)
        caller = Caller(record.chat.key, profile.model)
        return Turn(new_id(), record, profile, requests, History(Snapshot(conversation, [])), caller, resumed=True)

    async def _load(self, conversation: str) -> Snapshot | None:
        with contextlib.suppress(DamagedSnapshot):  # its next turn mends it
            return await self._snapshots.load(conversation)
        return None


def _count(messages: list[Message], *, is_pause: bool) -> int:
    """How many leading messages are worth summing up. Without a pause, the rest has to be cached anew."""
    count = before_latest(messages) if is_pause else before_those_present(messages)
    return count if count and pays(messages[:count], [] if is_pause else messages[count:]) else 0
