"""Discord never delivers an event again, so giving up on one loses it."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from channels.backoff import Backoff
from channels.errors import Rejected

log = logging.getLogger(__name__)
T = TypeVar("T")

BAD_DATA = (AttributeError, LookupError, TypeError, ValueError)  # the event is at fault, so waiting will not help
BAD_DATA_TRIES = 3


async def insist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until it works, is rejected, or keeps failing on its data."""
    backoff, tries_left = Backoff(), BAD_DATA_TRIES
    while True:
        try:
            return await attempt()
        except Rejected:
            raise
        except Exception as error:
            if isinstance(error, BAD_DATA) and not (tries_left := tries_left - 1):
                raise
            log.warning("Receiving from Discord is delayed: %s", error)
            await backoff.wait(error)
