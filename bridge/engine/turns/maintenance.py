"""Changes that the command line makes to a conversation's history. A running engine makes them on its behalf."""

from collections.abc import Awaitable, Callable

from bridge.engine.history import snapshot_files
from bridge.engine.history.live import History
from bridge.engine.turns.recall import rebuilt
from bridge.storage import erasing
from bridge.storage.database import Database

IMPORT = "import"  # its text is a snapshot
ERASE = "erase"  # its text is a person's accounts, one on each line


async def _import(db: Database, history: History, text: str) -> None:
    await db.write(*history.replace(snapshot_files.decode(text)))


async def _erase(db: Database, history: History, text: str) -> None:
    """Their words run through summaries and other people's exchanges, so the snapshot starts over."""
    conversation = history.snapshot.conversation_id
    await db.write(*erasing.from_conversation(conversation, text.splitlines()), *history.rewrite([]))
    while True:
        before, remaining = history.snapshot, await rebuilt(db, conversation)
        if history.snapshot is before:  # or another person's turn has finished meanwhile
            await db.write(*history.rewrite(remaining.messages))
            return


CHORES: dict[str, Callable[[Database, History, str], Awaitable[None]]] = {IMPORT: _import, ERASE: _erase}
