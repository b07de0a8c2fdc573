"""A socket's buffered frames come without a pause, so a long burst would hold the event loop."""

import asyncio

AT_ONCE = 20  # not one, since events that go on together share their reads and their commit


class Burst:
    def __init__(self) -> None:
        self._taken = 0

    async def take(self) -> None:
        """Call it after each frame."""
        self._taken += 1
        if self._taken % AT_ONCE == 0:
            await asyncio.sleep(0)
