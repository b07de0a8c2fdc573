"""Keeps sends within a platform's limits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

from channels.contract import Capabilities, Rate
from channels.messages import Chat

MARGIN = 1.05  # the platform measures on arrival, after the network's jitter
EXTRAS_SHARE = 0.5  # of each limit; the rest is left to real sends
PRUNE_EVERY = 120


class Extra(Enum):
    """A call that is made only if there is room for it."""

    TYPING = auto()
    DRAFT = auto()
    POST = auto()  # of a preview message, which will need one last edit
    EDIT = auto()


class _Window:
    """The times of the latest calls, some of them booked ahead."""

    def __init__(self, rates: tuple[Rate, ...], sharers: Callable[[], int] = lambda: 1) -> None:
        self.rates, self._sharers = rates, sharers
        self._times: deque[float] = deque(maxlen=max((rate.calls for rate in rates), default=0))
        self.held_until = 0.0
        self.no_drafts_until = 0.0

    def free_at(self, share: float = 1, reserved: int = 0) -> float:
        """When a call fits, if it may use only a share of each rate, less what is reserved."""
        free = self.held_until
        for rate in self.rates:
            if len(self._times) >= (calls := max(1, int(rate.calls * share / self._sharers()) - reserved)):
                free = max(free, self._times[-calls] + rate.seconds * MARGIN)
        return free

    def book(self, at: float) -> None:
        self._times.append(at)


class Pacer:
    """A platform's own "retry after" is obeyed even when pacing is off."""

    def __init__(
        self, capabilities: Capabilities, enabled: Callable[[], bool], workers: Callable[[], int] = lambda: 1
    ) -> None:
        """Each of the `workers` gets an equal part of the overall limits. A chat's own are kept by its one worker."""
        self._capabilities, self._enabled = capabilities, enabled
        self._overall = _Window(capabilities.overall_rates, workers)
        # Where edits are counted apart, each preview message reserves its last one, so no reply waits for it.
        self._edits = _Window(capabilities.overall_preview_rates, workers)
        self._reserved = 0
        self._chats: dict[str, _Window] = {}
        self._pruned_at = time.monotonic()

    async def wait(self, chat: Chat, private: bool, *, edit: bool = False) -> None:
        """Until a real call may go."""
        while True:
            window = self._window(chat, private)
            apart = edit and self._edits.rates
            if (delay := (window.held_until if apart else window.free_at()) - time.monotonic()) > 0:
                await asyncio.sleep(delay)
                continue
            if not self._enabled():
                return None
            if apart:
                return self._edits.book(time.monotonic())
            # Booking ahead serves chats in order, without waking them all for each free place.
            self._overall.book(at := max(time.monotonic(), self._overall.free_at()))
            if (delay := at - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            if (window := self._window(chat, private)).free_at() <= time.monotonic():
                return window.book(time.monotonic())

    def has_room(self, chat: Chat, private: bool, extra: Extra) -> bool:
        now, window = time.monotonic(), self._window(chat, private)
        if window.held_until > now or (extra is Extra.DRAFT and window.no_drafts_until > now):
            return False
        if not self._enabled():
            return True
        if extra in (Extra.POST, Extra.EDIT) and self._edits.free_at(reserved=self._reserved) > now:
            return False
        if extra is Extra.POST and any(self._reserved >= rate.calls // 2 for rate in self._edits.rates):
            return False  # the previews that are up would have no edits left
        return all(
            used.free_at(EXTRAS_SHARE) <= now for used in self._counted_in(window, extra) if used is not self._edits
        )

    def book(self, chat: Chat, private: bool, extra: Extra) -> None:
        """Call `release` when a `POST`'s turn has ended."""
        self._reserved += extra is Extra.POST
        if self._enabled():
            now, window = time.monotonic(), self._window(chat, private)
            for used in self._counted_in(window, extra):
                used.book(now)
            if extra is Extra.DRAFT:  # a chat's topics share the limit on drafts
                window.no_drafts_until = now + self._capabilities.preview_interval / MARGIN

    def release(self) -> None:
        self._reserved -= 1

    def hold(self, chat: Chat, private: bool, seconds: float, *, drafts_only: bool = False) -> None:
        window, until = self._window(chat, private), time.monotonic() + seconds
        if drafts_only:
            window.no_drafts_until = max(window.no_drafts_until, until)
        else:
            window.held_until = max(window.held_until, until)

    def _counted_in(self, window: _Window, extra: Extra) -> tuple[_Window, ...]:
        if extra in (Extra.TYPING, Extra.DRAFT):
            return (self._overall,)
        return (self._edits,) if extra is Extra.EDIT and self._edits.rates else (self._overall, window)

    def _window(self, chat: Chat, private: bool) -> _Window:
        if (now := time.monotonic()) > self._pruned_at + PRUNE_EVERY:
            self._chats = {
                key: window
                for key, window in self._chats.items()
                if max(window.free_at(share=0), window.no_drafts_until) > now
            }
            self._pruned_at = now
        key = chat.id if self._capabilities.threads_share_rates else chat.key
        if key not in self._chats:
            self._chats[key] = _Window(self._capabilities.private_rates if private else self._capabilities.group_rates)
        return self._chats[key]
