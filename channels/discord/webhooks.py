"""Posts under other names, through one webhook of the bot's own in each channel.

A webhook's token stays in this process's memory: Discord tells it again whenever it is asked.
"""

import asyncio
import logging
import re
import time
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from discord.http import Route

from channels.discord.api import UNKNOWN_WEBHOOK, WRONG_WEBHOOK_TOKEN, Api, Payload
from channels.discord.directory import channel_of
from channels.errors import Refusal, Rejected, SendError
from channels.messages import Alias, Chat

log = logging.getLogger(__name__)

NAME = "chatbridge"
REFUSAL_KEPT = 300  # seconds; Discord bans an address that is refused too often
NO_ACCESS = (50001, 50013)  # missing access, missing permissions
HAIR_SPACE = "\u200a"
_FORBIDDEN = re.compile(r"(?i)dis(?=cord)|cly(?=de)")


def appearance(alias: Alias) -> Payload:
    name = _FORBIDDEN.sub(rf"\g<0>{HAIR_SPACE}", alias.name)
    return {"username": name} | ({"avatar_url": alias.avatar} if alias.avatar else {})


class Webhooks:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._hooks: dict[str, Payload] = {}  # by channel; its threads share it
        self._refused_until: dict[str, float] = {}
        self._readable: dict[str, tuple[bool, float]] = {}  # by channel, each with its expiry
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def post(self, chat: Chat, **request: Any) -> str | None:
        """None if the bot has to post it in its own name."""
        if not ((hook := await self._hook(chat.id, create=True)) and await self._is_readable(chat)):
            return None
        try:
            posted = await self._call(hook, chat, "POST", "/webhooks/{webhook_id}/{webhook_token}", request)
        except Rejected as error:
            log.info("Posting under the bot's own name in %s: %s", chat.key, error)
            return None
        if posted["channel_id"] != channel_of(chat):  # someone has moved the webhook to another channel
            self._hooks.pop(chat.id, None)
            with suppress(SendError):
                await self._change(hook, chat, "DELETE", posted["id"], None)
            return None
        return str(posted["id"])

    async def change(self, method: str, chat: Chat, message_id: str, body: Payload | None = None) -> None:
        if not (hook := await self._hook(chat.id, create=False)):
            raise Refusal("the bot has no webhook there, or lacks Manage Webhooks", UNKNOWN_WEBHOOK)
        await self._change(hook, chat, method, message_id, body)

    async def _change(self, hook: Payload, chat: Chat, method: str, message_id: str, body: Payload | None) -> None:
        path = "/webhooks/{webhook_id}/{webhook_token}/messages/{message_id}"
        await self._call(hook, chat, method, path, {"json": body} if body else {}, message_id=message_id)

    async def _call(self, hook: Payload, chat: Chat, method: str, path: str, request: Payload, **ids: str) -> Any:
        route = Route(method, path, webhook_id=hook["id"], webhook_token=hook["token"], **ids)
        query = ({"wait": "true"} if method == "POST" else {}) | ({"thread_id": chat.thread} if chat.thread else {})
        try:
            return await self._api.request(route, params=query, **request)
        except Refusal as refusal:
            if refusal.code in (UNKNOWN_WEBHOOK, WRONG_WEBHOOK_TOKEN):
                self._hooks.pop(chat.id, None)
            raise

    async def _hook(self, channel_id: str, *, create: bool) -> Payload | None:
        async with self._locks.setdefault(channel_id, asyncio.Lock()):
            if channel_id not in self._hooks and time.monotonic() >= self._refused_until.get(channel_id, 0):
                try:
                    if hook := await self._fetch(channel_id, create):
                        self._hooks[channel_id] = hook
                except Rejected as error:
                    if channel_id not in self._refused_until:
                        log.warning("Copies in discord:%s need Manage Webhooks for their names: %s", channel_id, error)
                    self._refused_until[channel_id] = time.monotonic() + REFUSAL_KEPT
            return self._hooks.get(channel_id)

    async def _is_readable(self, chat: Chat) -> bool:
        """A webhook takes no nonce, so only the history can tell whether a post has arrived."""
        was_readable, expiry = self._readable.get(chat.id, (True, 0.0))
        if time.monotonic() < expiry:
            return was_readable
        is_readable = True
        try:
            # Without the permission a list of messages is merely empty, but asking for one is refused.
            channel = await self._api.channel(channel_of(chat))
            await self._api.message(channel["id"], channel.get("last_message_id") or channel["id"])
        except Refusal as refusal:
            is_readable = refusal.code not in NO_ACCESS
        if was_readable and not is_readable:
            log.warning("Copies in discord:%s need Read Message History for their names.", chat.id)
        self._readable[chat.id] = is_readable, time.monotonic() + REFUSAL_KEPT
        return is_readable

    async def _fetch(self, channel_id: str, create: bool) -> Payload | None:
        path, application = "/channels/{channel_id}/webhooks", await self._api.application_id()
        listed = await self._api.call("GET", path, channel_id=channel_id)
        if own := [hook for hook in listed if hook["application_id"] == application and hook.get("token")]:
            return dict(min(own, key=lambda hook: int(hook["id"])))
        return await self._api.call("POST", path, {"name": NAME}, channel_id=channel_id) if create else None
