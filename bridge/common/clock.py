"""The time, for decisions that cannot be taken back if the system's clock is wrong for a moment."""

import time

LEAP = 2 * 24 * 3600  # more than a wrong time zone or a night's sleep explains
BELIEVED_AFTER = 300


class SteadyClock:
    """The system's time, except that a leap ahead is believed only once it has lasted."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()
        self._leapt_at: float | None = None

    def now(self) -> float:
        wall, ticks = time.time(), time.monotonic()
        if wall - ticks > self._offset + LEAP:
            self._leapt_at = self._leapt_at or ticks
            if ticks < self._leapt_at + BELIEVED_AFTER:
                return ticks + self._offset
        self._offset, self._leapt_at = wall - ticks, None
        return wall


steady_time = SteadyClock().now
