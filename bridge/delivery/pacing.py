"""Keeps sends within a platform's limits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from channels.contract import Capabilities, Rate
from channels.messages import Chat

MARGIN = 1.05  # the platform measures on arrival, after the network's jitter
PRUNE_EVERY = 120


class _Window:
    """The times of the latest calls, some of them booked ahead."""

    def __init__(self, rates: tuple[Rate, ...]) -> None:
        self._rates = rates
        self._times: deque[float] = deque(maxlen=max((rate.calls for rate in rates), default=0))
        self.held_until = 0.0

    def free_at(self, share: float = 1) -> float:
        """When a call fits, if it may use only a share of each rate."""
        free = self.held_until
        for rate in self._rates:
            if len(self._times) >= (calls := max(1, int(rate.calls * share))):
                free = max(free, self._times[-calls] + rate.seconds * MARGIN)
        return free

    def book(self, at: float) -> None:
        self._times.append(at)


class Pacer:
    """A platform's own "retry after" is obeyed even when pacing is off."""

    def __init__(self, capabilities: Capabilities, enabled: Callable[[], bool]) -> None:
        self._capabilities, self._enabled = capabilities, enabled
        self._overall = _Window(capabilities.overall_rates)
        self._previews = _Window(capabilities.overall_preview_rates)
        self._chats: dict[str, _Window] = {}
        self._pruned_at = time.monotonic()

    async def wait(self, chat: Chat, private: bool) -> None:
        while True:
            if (delay := self._window(chat, private).free_at() - time.monotonic()) > 0:
                await asyncio.sleep(delay)
                continue
            if not self._enabled():
                return None
            # Booking ahead serves chats in order, without waking them all for each free place.
            self._overall.book(at := max(time.monotonic(), self._overall.free_at()))
            if (delay := at - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            if (window := self._window(chat, private)).free_at() <= time.monotonic():
                return window.book(time.monotonic())

    def has_room(self, chat: Chat, private: bool) -> bool:
        """Previews may use half of each limit, which leaves the rest to real sends."""
        now = time.monotonic()
        return all(window.free_at(share=0.5) <= now for window in (self._window(chat, private), self._overall))

    def admit_extra(self, chat: Chat, private: bool, *, edit: bool) -> bool:
        """Whether a preview edit, a draft or a sign of life may go now. Only an edit counts as the chat's message."""
        now, window = time.monotonic(), self._window(chat, private)
        if not self.has_room(chat, private) or (edit and self._previews.free_at() > now):
            return False
        if self._enabled():
            for used in (self._overall, window, self._previews) if edit else (self._overall,):
                used.book(now)
        return True

    def hold(self, chat: Chat, private: bool, seconds: float) -> None:
        window = self._window(chat, private)
        window.held_until = max(window.held_until, time.monotonic() + seconds)

    def _window(self, chat: Chat, private: bool) -> _Window:
        if (now := time.monotonic()) > self._pruned_at + PRUNE_EVERY:
            self._chats = {key: window for key, window in self._chats.items() if window.free_at(share=0) > now}
            self._pruned_at = now
        if chat.id not in self._chats:
            self._chats[chat.id] = _Window(
                self._capabilities.private_rates if private else self._capabilities.group_rates
            )
        return self._chats[chat.id]
