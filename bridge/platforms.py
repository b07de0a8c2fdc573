"""A channel together with what the engine knows of its state."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from bridge.config.settings import Settings
from bridge.delivery.pacing import Pacer
from channels.contract import Channel
from channels.errors import SendError


class Platform:
    def __init__(self, channel: Channel, settings: Settings) -> None:
        self.channel, self._settings = channel, settings
        self.pacer = Pacer(channel.capabilities, lambda: self._switch("pace"))
        self.ready = asyncio.Event()  # it has connected once, so sends can be tried
        self.trouble: str | None = "not connected yet"
        self.bot_id = ""
        self._errands: set[asyncio.Task[None]] = set()

    @property
    def previews(self) -> bool:
        return self._switch("preview")

    def say(self, key: str) -> str:
        return self._settings.wording.say(key, None)

    def try_in_background(self, call: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """For a call that nothing depends on."""

        async def attempt() -> None:
            await self.ready.wait()
            with contextlib.suppress(SendError):
                await call()

        self._errands.add(errand := asyncio.create_task(attempt()))
        errand.add_done_callback(self._errands.discard)
        return errand

    async def close(self) -> None:
        for errand in self._errands:
            errand.cancel()
        await self.channel.close()

    def _switch(self, key: str) -> bool:
        return getattr(self._settings.config.platforms.get(self.channel.name), key, True)


Platforms = dict[str, Platform]
