"""Changes that the command line makes to a conversation's memory. A running engine makes them on its behalf."""

from collections.abc import Awaitable, Callable

from bridge.storage import erasing, snapshot_files
from bridge.storage.database import Database
from bridge.turns.recall import rebuilt
from bridge.turns.turn import Memory

IMPORT = "import"  # its text is a snapshot
ERASE = "erase"  # its text is a person's accounts, one on each line


async def _import(db: Database, memory: Memory, text: str) -> None:
    await db.write(memory.replace(snapshot_files.decode(text)))


async def _erase(db: Database, memory: Memory, text: str) -> None:
    """Their words run through summaries and other people's exchanges, so the snapshot starts over."""
    conversation = memory.snapshot.conversation_id
    await db.write(*erasing.from_conversation(conversation, text.splitlines()), memory.rewrite([]))
    while True:
        before, remaining = memory.snapshot, await rebuilt(db, conversation)
        if memory.snapshot is before:  # or another person's turn has finished meanwhile
            await db.write(memory.rewrite(remaining.messages))
            return


ERRANDS: dict[str, Callable[[Database, Memory, str], Awaitable[None]]] = {IMPORT: _import, ERASE: _erase}
