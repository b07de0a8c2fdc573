"""How the workers on one database share the work. On SQLite there is one, and it has everything."""

from collections.abc import Callable
from enum import Enum, auto


class Lease(Enum):
    """How a claim on a key turned out."""

    FRESH = auto()
    INHERITED = auto()  # its last holder did not finish cleanly
    REFUSED = auto()  # another worker has it


class Cluster:
    size = 1

    def is_home(self, place: str) -> bool:
        """Whether this worker is the one that normally serves a place. Only a claim gives the right to."""
        return True

    async def claim(self, key: str) -> Lease:
        return Lease.FRESH

    async def release(self, key: str) -> None:
        """Takes effect after every write that was made under the claim."""

    async def confirm(self) -> None:
        """Call it before an action that no commit guards. It never returns to a worker whose claims are void."""

    async def lead(self, role: str, stand_by: Callable[[], None]) -> None:
        """Returns once this worker alone has the role, which it keeps for life. `stand_by` is called if it waits."""
