"""What a chat sees while a turn runs: a sign of life, then the text so far."""

import asyncio
import logging
import time
import zlib
from collections.abc import Awaitable, Callable

from bridge.delivery.courier import Courier
from bridge.platforms import Platform
from bridge.storage import outbox
from bridge.storage.database import Database
from bridge.storage.outbox import Kind, Parcel
from channels.bubbles import opening
from channels.errors import Rejected, RetryLater, SendError
from channels.messages import Bubble, Incoming, Outgoing

log = logging.getLogger(__name__)

# A reply that is complete within these delays needs neither.
TYPING_DELAY = 0.3
FIRST_PREVIEW_DELAY = 0.15
DRAFT_LASTS = 25
CLOSE_WAIT = 2


class Preview:
    """Best effort. It costs one timer until it has something to show."""

    def __init__(
        self, db: Database, courier: Courier, platform: Platform, turn_id: str, asked: Incoming, *, whole: bool
    ) -> None:
        self._db, self._courier, self._platform, self._turn_id = db, courier, platform, turn_id
        self._asked, self._chat, self._whole = asked, asked.chat, whole
        self._channel, self._capabilities = platform.channel, platform.channel.capabilities
        self._drafts = self._capabilities.drafts and asked.private
        self.text: Callable[[], str] = lambda: ""
        self.stored: str | None = None  # the nonce of the preview message, once it is in the outbox
        self.shown: Bubble | None = None
        self._enabled = platform.previews
        self._changed = self._closed = self._typed = False
        self._update_at = self._typing_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None

    async def adopt_earlier(self) -> None:
        """Carry on with what this turn showed before a restart."""
        self._typed = True
        if await outbox.find(self._db, self._nonce):
            self.stored = self._nonce

    def start(self) -> None:
        self._typing_at = time.monotonic() + TYPING_DELAY
        self._schedule()

    def pause(self) -> None:
        """Until `start`: nothing is being written while a person is asked."""
        self._typing_at = time.monotonic() + 24 * 3600
        self.clear_typing()
        self._schedule()

    def changed(self) -> None:
        if self._enabled and not self._changed:
            self._changed = True
            if self.shown is None:
                self._update_at = max(self._update_at, time.monotonic() + FIRST_PREVIEW_DELAY)
            self._schedule()

    async def close(self) -> None:
        """Waits for a call in flight, which could otherwise land on top of the final text."""
        self.abandon()
        if self._task:
            await asyncio.wait([self._task], timeout=CLOSE_WAIT)
        if self._task:
            self._task.cancel()

    def abandon(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()

    def clear_typing(self) -> None:
        if self._typed and self._capabilities.typing_lasts:
            self._platform.try_in_background(lambda: self._channel.typing(self._chat, self._asked.id, active=False))

    @property
    def _nonce(self) -> str:
        return f"{self._turn_id}p"

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        if not (self._closed or self._task):
            due = min(self._typing_at, self._update_at) if self._changed else self._typing_at
            self._timer = asyncio.get_running_loop().call_later(due - time.monotonic(), self._begin_step)

    def _begin_step(self) -> None:
        self._task = asyncio.create_task(self._step())

    async def _step(self) -> None:
        try:
            if self._changed and self._update_at <= self._typing_at:
                await self._update()
            else:
                await self._keep_alive()
        except Exception:
            log.exception("The preview failed")
            self._closed = True
        self._task = None
        self._schedule()

    async def _keep_alive(self) -> None:
        self._typing_at = time.monotonic() + 0.9 * (self._capabilities.typing_lasts or DRAFT_LASTS)
        if self._drafts and self.shown:
            await self._draft(self.shown)
        elif self._capabilities.typing_lasts:
            if self._admit(edit=False):
                self._typed = True
                await self._try(self._channel.typing(self._chat, self._asked.id), needed=False)
            else:
                self._typing_at = time.monotonic() + 1

    async def _update(self) -> None:
        self._changed = False
        bubble = opening(self.text(), self._channel.renderer, whole=self._whole, partial=True)
        if bubble is None or bubble == self.shown:
            return
        self._update_at = time.monotonic() + self._capabilities.preview_interval
        if await (self._draft(bubble) if self._drafts else self._post_or_edit(bubble)):
            self.shown = bubble
        else:
            self._changed = self._enabled

    async def _draft(self, bubble: Bubble) -> bool:
        draft_id = zlib.crc32(self._turn_id.encode()) % (2**31 - 1) + 1
        if not (self._admit(edit=False) and await self._try(self._channel.draft(self._chat, draft_id, bubble))):
            return False
        self._typing_at = time.monotonic() + DRAFT_LASTS
        return True

    async def _post_or_edit(self, bubble: Bubble) -> bool:
        message = Outgoing(bubble, self._nonce, time.time(), None if self._asked.private else self._asked.id)
        if self.stored:
            target = await outbox.message_id(self._db, self.stored)
            if not (target and self._admit(edit=True)):
                return False
            return await self._try(self._channel.edit(self._chat, target, message))
        if not (self._chat_is_free() and self._platform.pacer.has_room(self._chat, self._asked.private)):
            return False
        self.stored = self._nonce
        await self._db.write(outbox.add(self._chat, Parcel(Kind.PREVIEW, message), self._turn_id))
        self._courier.wake(self._chat)
        return True

    def _chat_is_free(self) -> bool:
        return self._platform.ready.is_set() and not (self._closed or self._courier.workers.is_busy(self._chat))

    def _admit(self, *, edit: bool) -> bool:
        return self._chat_is_free() and self._platform.pacer.admit_extra(self._chat, self._asked.private, edit=edit)

    async def _try(self, call: Awaitable[None], *, needed: bool = True) -> bool:
        try:
            await call
        except SendError as error:
            log.debug("A preview call in %s failed: %s", self._chat.key, error)
            if needed and isinstance(error, RetryLater):
                self._platform.pacer.hold(self._chat, self._asked.private, error.after or 0)
            elif needed and isinstance(error, Rejected):
                self._enabled = False
            return False
        return True
