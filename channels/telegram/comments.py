"""Tells the comments under a channel's post from other messages of its discussion group.

A comment looks like any chain of replies. Only one that answers the post itself shows what the chain begins with.
"""

import asyncio
import time

from channels.errors import SendError
from channels.telegram.text import Json
from channels.telegram.transport import Transport

LOOKUP_TIMEOUT = 2  # receiving waits for it
REMEMBER_SECONDS = 600


class Comments:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._has_channel: dict[int, bool] = {}  # by chat id
        self._forget_at = 0.0

    async def look_up(self, messages: list[Json]) -> None:
        """Call it before asking about these messages."""
        if (now := time.monotonic()) > self._forget_at:
            self._has_channel, self._forget_at = {}, now + REMEMBER_SECONDS
        self._has_channel |= {message["chat"]["id"]: True for message in messages if _answers_post(message)}
        if unknown := {each["chat"]["id"] for each in messages if _hides_its_root(each)} - self._has_channel.keys():
            await asyncio.gather(*map(self._ask, unknown))

    def __contains__(self, message: Json) -> bool:
        return _answers_post(message) or (_hides_its_root(message) and self._has_channel[message["chat"]["id"]])

    async def _ask(self, chat_id: int) -> None:
        try:
            chat = await self._transport.call("getChat", LOOKUP_TIMEOUT, chat_id=chat_id)
        except SendError:
            chat = None
        # In doubt it has one: a needless reply does less harm than an answer that the asker never sees.
        self._has_channel[chat_id] = not isinstance(chat, dict) or "linked_chat_id" in chat


def _answers_post(message: Json) -> bool:
    return bool(_replied(message).get("is_automatic_forward"))


def _hides_its_root(message: Json) -> bool:
    root = None if message.get("is_topic_message") else message.get("message_thread_id")
    return root not in (None, _replied(message).get("message_id"))


def _replied(message: Json) -> Json:
    return replied if isinstance(replied := message.get("reply_to_message"), dict) else {}
