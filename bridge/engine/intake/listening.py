"""Keeps one platform listening. Its failure is its own: the others carry on."""

import asyncio
import logging
from collections.abc import Sequence

from bridge.common.secrets import redact
from bridge.engine.delivery.courier import Courier
from bridge.engine.delivery.platforms import Platform
from bridge.engine.hooks.bot import Bot
from bridge.engine.intake.reception import Reception
from bridge.storage import chats
from channels.backoff import Backoff
from channels.contract import Bookmark, CommandInfo
from channels.errors import Misconfigured
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

SETTLE_CHECK = 0.025


class Listener:
    """The `Host` that an adapter sees."""

    def __init__(
        self, bot: Bot, platform: Platform, reception: Reception, courier: Courier, commands: Sequence[CommandInfo]
    ) -> None:
        self._db, self._platform, self._reception, self._courier = bot.db, platform, reception, courier
        self._name, self._settings = platform.channel.name, bot.settings
        self.commands, self.welcomes, self.accept_reaction = commands, reception.welcomes, reception.accept_reaction

    @property
    def catch_up_seconds(self) -> float:
        return 3600 * self._settings.config.limits.catch_up_hours

    async def listen(self) -> bool:
        """Returns True when the channel has no more to say, and False when only the admin can help."""
        backoff = Backoff(1, 120)  # a slow ceiling: Discord resets a token that connects 1,000 times in a day
        while True:
            try:
                await self._platform.channel.listen(self)
                return True
            except Misconfigured as error:
                self._platform.trouble = redact(str(error))
                log.error("%s is off: %s", self._name, error)
                return False
            except Exception as error:
                log.exception("%s failed and will be started again", self._name)
                self._platform.trouble = type(error).__name__
                await backoff.wait()

    def connected(self, bot_id: str) -> None:
        if self._platform.trouble:
            log.info("%s is connected", self._name)
        self._platform.bot_id, self._platform.trouble = bot_id, None
        self._platform.ready.set()

    def trouble(self, reason: str) -> None:
        if self._platform.trouble != (reason := redact(reason)):
            log.warning("%s is not receiving: %s", self._name, reason)
        self._platform.trouble = reason

    async def accept(self, event: Incoming) -> None:
        await self._reception.accept(event, self._platform.bot_id)

    def mirrors(self, chat: Chat | None = None) -> bool:
        return chat.parent in self._platform.mirrored if chat else bool(self._platform.mirrored)

    async def until_mirroring(self) -> None:
        await self._settings.until(self.mirrors)

    async def bookmarks(self, active_since: float, after: Bookmark | None = None) -> Sequence[Bookmark]:
        return await chats.bookmarks(self._db, self._name, active_since, after)

    async def earliest_cursor(self) -> str | None:
        return await chats.earliest_cursor(self._db, self._name)

    async def cursor(self, chat: Chat) -> str | None:
        record = await chats.load(self._db, chat)
        return record.cursor if record else None

    async def moved(self, old: Chat, new: Chat) -> None:
        log.warning("%s is now %s. Its settings follow it; use the new id in the config.", old.key, new.key)
        await self._db.write(*chats.move(old, new))
        self._courier.wake(new)

    async def settled(self, chat: Chat) -> None:
        while (record := await chats.load(self._db, chat)) and await chats.is_busy(self._db, record):
            await asyncio.sleep(SETTLE_CHECK)
