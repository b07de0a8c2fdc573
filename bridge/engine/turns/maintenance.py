"""Changes that the command line makes to a conversation's history. A running engine makes them on its behalf."""

from collections.abc import Awaitable, Callable, Sequence

from bridge.engine.history import snapshot_files
from bridge.engine.history.live import History
from bridge.engine.turns.removal import Removal
from bridge.engine.turns.scrubbing import Scrubber
from bridge.engine.turns.turn import Turn
from bridge.storage import erasing
from bridge.storage.database import Database
from bridge.storage.inbox import Request

IMPORT = "import"  # its text is a snapshot
ERASE = "erase"  # its text is a person's accounts, one on each line


async def _import(db: Database, history: History, text: str) -> None:
    await db.write(*history.replace(snapshot_files.decode(text)))


async def erase(db: Database, history: History, text: str, live: Sequence[Turn] = ()) -> list[Request]:
    """Returns the other people's requests that it has changed."""
    names = text.splitlines()
    removal = Removal(db, history, Scrubber(set(names), is_erasure=True), live)
    # Only the transcript says whose an unlabelled exchange is, and one that it lacks goes.
    await db.write(*erasing.from_conversation(history.snapshot.conversation_id, names))
    await removal.run()
    return removal.amended


CHORES: dict[str, Callable[[Database, History, str], Awaitable[object]]] = {IMPORT: _import, ERASE: erase}
