"""Gets errands done: here, or through the running engine, whose live turns would otherwise write over them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Mapping

from bridge.config.schema import Storage
from bridge.errors import AdminError
from bridge.ids import new_id
from bridge.storage import inbox, snapshots
from bridge.storage.database import Database, EngineRunning
from bridge.storage.opening import open_database
from bridge.turns.errands import ERRANDS
from bridge.turns.recall import recall
from channels.messages import Chat, Incoming, Sender

ENGINE_WAIT = 30


class Errands:
    def __init__(self, db: Database, *, engine_runs: bool) -> None:
        self.db, self._engine_runs = db, engine_runs

    async def run(self, kind: str, texts: Mapping[str, str]) -> None:
        """`texts` has one errand for each conversation."""
        if self._engine_runs:
            await self._through_engine(kind, texts)
        else:
            await asyncio.gather(*(self._here(kind, conversation, text) for conversation, text in texts.items()))

    async def _here(self, kind: str, conversation: str, text: str) -> None:
        (stored,) = await self.db.read_all(snapshots.select(conversation))
        await ERRANDS[kind](self.db, await recall(self.db, conversation, stored), text)

    async def _through_engine(self, kind: str, texts: Mapping[str, str]) -> None:
        chat, requests = Chat("cli", new_id()), []
        for number, (conversation, text) in enumerate(texts.items()):
            arrival = inbox.Arrival(Incoming(chat, str(number), Sender("admin"), text, time.time()), "", kind)
            requests.append(inbox.add(arrival, inbox.State.CONTROL, conversation, ""))
        await self.db.write(*requests)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ENGINE_WAIT):
                while await inbox.has_controls(self.db, chat):
                    await asyncio.sleep(0.1)
                return
        raise AdminError("The running bot has not done this yet. It stays queued; run the command again to check.")


@contextlib.asynccontextmanager
async def open_errands(storage: Storage) -> AsyncIterator[Errands]:
    async with contextlib.AsyncExitStack() as stack:
        try:
            errands = Errands(
                await stack.enter_async_context(open_database(storage, as_engine=True)), engine_runs=False
            )
        except EngineRunning:
            errands = Errands(await stack.enter_async_context(open_database(storage)), engine_runs=True)
        yield errands
