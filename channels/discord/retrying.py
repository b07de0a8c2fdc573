"""Discord never delivers an event again, so giving up on one loses it."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from channels.backoff import Backoff
from channels.discord.api import Api, Payload
from channels.errors import MALFORMED, Rejected

log = logging.getLogger(__name__)
T = TypeVar("T")

MALFORMED_TRIES = 3


async def insist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until it works, is rejected, or keeps failing on its data."""
    backoff, tries_left = Backoff(), MALFORMED_TRIES
    while True:
        try:
            return await attempt()
        except Rejected:
            raise
        except Exception as error:
            if isinstance(error, MALFORMED) and not (tries_left := tries_left - 1):
                raise
            log.warning("Receiving from Discord is delayed: %s", error)
            await backoff.wait(error)


async def member_if_present(api: Api, server: str, user: str) -> Payload | None:
    """History leaves out the authors' roles, on which access depends."""
    with suppress(Rejected):
        return await insist(lambda: api.member(server, user))
    return None
