"""A channel together with what the engine knows of its state."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from bridge.engine.delivery.pacing import Pacer
from bridge.engine.settings import Settings
from channels.backoff import Backoff
from channels.contract import Channel
from channels.errors import Rejected, SendError
from channels.messages import Attachment

log = logging.getLogger(__name__)

DOWNLOAD_ATTEMPTS = 5


class Platform:
    def __init__(self, channel: Channel, settings: Settings, workers: Callable[[], int] = lambda: 1) -> None:
        self.channel, self._settings = channel, settings
        self.pacer = Pacer(channel.capabilities, lambda: self._switch("pace"), workers)
        self.ready = asyncio.Event()  # it has connected once, so sends can be tried
        self.trouble: str | None = "not connected yet"
        self.bot_id = ""
        self._background: set[asyncio.Task[None]] = set()

    @property
    def previews(self) -> bool:
        return self._switch("preview")

    @property
    def catch_up_seconds(self) -> float:
        return 3600 * self._settings.config.limits.catch_up_hours

    def say(self, key: str) -> str:
        return self._settings.wording.say(key, None)

    def try_in_background(self, call: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """For a call that nothing depends on."""

        async def attempt() -> None:
            await self.ready.wait()
            with contextlib.suppress(SendError):
                await call()

        self._background.add(task := asyncio.create_task(attempt()))
        task.add_done_callback(self._background.discard)
        return task

    async def download(self, attachment: Attachment, limit: int) -> bytes | None:
        """None if it cannot be had. More than `limit` bytes means that it is too big."""
        await self.ready.wait()
        backoff = Backoff()
        for attempts_left in reversed(range(DOWNLOAD_ATTEMPTS)):
            try:
                return await self.channel.download(attachment, limit)
            except SendError as error:
                log.warning("Could not download an attachment: %s", error)
                if isinstance(error, Rejected) or not attempts_left:
                    break
                await backoff.wait(error)
        return None

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await self.channel.close()

    def _switch(self, key: str) -> bool:
        return getattr(self._settings.config.platforms.get(self.channel.name), key, True)


Platforms = dict[str, Platform]
