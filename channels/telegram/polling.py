"""Long polling. Asking for a higher offset confirms updates, so that waits until the host has stored them."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import Any, NoReturn

from channels.backoff import Backoff
from channels.contract import Host
from channels.errors import Misconfigured, Rejected, RetryLater, SendError, TokenRefused
from channels.messages import Incoming, Reaction
from channels.telegram import reactions
from channels.telegram.comments import Comments
from channels.telegram.inbound import UPDATE_TYPES, Move, read_update
from channels.telegram.text import Json
from channels.telegram.transport import Transport

log = logging.getLogger(__name__)

POLL_SECONDS = 25
POLL_GRACE = 10  # a poll that is this late will never return
HASTY = 1  # a poll that brings nothing new in fewer seconds was not held open


class Poller:
    def __init__(self, transport: Transport, host: Host) -> None:
        self._transport = transport
        self._host = host
        self._me: Json = {}
        self._comments = Comments(transport)
        self._errands: set[asyncio.Task[None]] = set()

    async def run(self) -> NoReturn:
        backoff = Backoff()
        try:
            while True:
                try:
                    await self._poll(backoff)
                except TokenRefused as error:
                    raise Misconfigured(f"Set telegram.token to the token from @BotFather: {error}.") from None
                except SendError as error:
                    if isinstance(error, Rejected) and not self._me:
                        raise Misconfigured(f"Check telegram.token and telegram.api_url: {error}.") from None
                    self._host.trouble(str(error))
                    await backoff.wait(error)
        finally:
            for errand in self._errands:
                errand.cancel()

    async def _poll(self, backoff: Backoff) -> NoReturn:
        if not self._me:
            self._me = await self._transport.call("getMe")
            menu = [{"command": each.name, "description": each.description[:256]} for each in self._host.commands]
            self._in_background("setMyCommands", commands=menu)
        # The first poll does not wait, so that health is known at once.
        updates = await self._fetch(None, 0)
        self._host.connected(str(self._me["id"]))
        await self._hand_over(updates)
        offset, pause = _offset_after(updates), Backoff(0.1, HASTY)
        while True:
            began = time.monotonic()
            updates = await self._fetch(offset, POLL_SECONDS)
            hasty = time.monotonic() - began < HASTY
            backoff.reset()
            await self._hand_over(updates)
            asked, offset = offset, _offset_after(updates)
            if hasty and offset in (None, asked):
                await pause.wait()
            else:
                pause.reset()

    async def _fetch(self, offset: int | None, wait: int) -> list[Json]:
        wanted = [*UPDATE_TYPES, reactions.UPDATE_TYPE] if self._host.mirrors() else UPDATE_TYPES
        updates = await self._transport.call(
            "getUpdates", wait + POLL_GRACE, offset=offset, timeout=wait, allowed_updates=wanted
        )
        if not isinstance(updates, list):
            raise RetryLater("the answer to getUpdates is not a list")
        numbered = [each for each in updates if isinstance(each, dict) and isinstance(each.get("update_id"), int)]
        if len(numbered) < len(updates):
            log.error("Skipping %d Telegram updates that have no id", len(updates) - len(numbered))
        return numbered

    async def _hand_over(self, updates: list[Json]) -> None:
        readings = [(self._read(update), _place_of(update)) for update in updates]
        await self._comments.look_up([message for read, message in readings if message and isinstance(read, Incoming)])
        events, reacted = list[Incoming](), list[Reaction]()
        for reading, message in readings:
            match reading:
                case Incoming() as event:
                    events.append(replace(event, anchored=True) if message and message in self._comments else event)
                case Move(old, new):
                    await self._accept(events)
                    events = []
                    await self._host.moved(old, new)
                case [first, *_] as changes if self._host.mirrors(first.chat):
                    reacted += changes
        await self._accept(events)
        for reaction in reacted:
            await self._host.accept_reaction(reaction)
        for update in updates:
            match update:
                case {"callback_query": {"id": press_id}}:
                    self._in_background("answerCallbackQuery", callback_query_id=press_id)

    async def _accept(self, events: list[Incoming]) -> None:
        """Side by side, so that a whole batch shares one commit."""
        await asyncio.gather(*map(self._host.accept, events))

    def _read(self, update: Json) -> Incoming | Move | list[Reaction] | None:
        try:
            return read_update(update, self._me)
        except Exception as error:
            # It would fail again on every poll, and hold up everything behind it.
            log.error("Skipping Telegram update %s, which cannot be read: %r", update["update_id"], error)
            return None

    def _in_background(self, method: str, **fields: Any) -> None:
        async def attempt() -> None:
            try:
                await self._transport.call(method, **fields)
            except SendError as error:
                log.warning("Telegram's %s failed: %s", method, error)

        errand = asyncio.create_task(attempt())
        self._errands.add(errand)
        errand.add_done_callback(self._errands.discard)


def _offset_after(updates: list[Json]) -> int | None:
    """No offset is kept once it has done its work: after a quiet week, ids start again at random."""
    return max(update["update_id"] for update in updates) + 1 if updates else None


def _place_of(update: Json) -> Json | None:
    """The message that says where an event stands: its own, or the one whose button was pressed."""
    match update:
        case {"message": dict(message)} | {"callback_query": {"message": dict(message)}}:
            return message
    return None
