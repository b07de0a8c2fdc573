"""Reads a thread on demand. Any worker can, since it needs no socket."""

import logging
from collections import deque
from contextlib import closing
from functools import partial

from channels.messages import Chat, Incoming
from channels.slack.api import MALFORMED, Api, Json
from channels.slack.directory import Directory, Draft
from channels.slack.inbound import Inbound, is_dated, thread_of

log = logging.getLogger(__name__)

PAGE = 200


async def latest(api: Api, chat: Chat, most: int) -> list[Incoming]:
    me = await api.read("auth.test")
    inbound, replies, events = Inbound(me["user_id"], me["bot_id"], me["team_id"]), deque[Json](maxlen=most), []
    with closing(Directory(api)) as directory:
        async for page in api.pages("conversations.replies", channel=chat.id, ts=chat.thread, limit=PAGE):
            for message in filter(is_dated, page["messages"]):
                if thread_of(message):
                    replies.append(message)
                else:
                    directory.keep_root(chat.id, message)
        for message in replies:
            try:
                if event := await Draft(directory, partial(inbound.message, chat.id, message)).complete():
                    events.append(event)
            except MALFORMED:
                log.exception("Skipped a message in %s that cannot be read", chat.key)
    return events
