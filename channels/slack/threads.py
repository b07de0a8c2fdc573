"""Reads a thread on demand. Any worker can, since it needs no socket."""

from collections import deque
from contextlib import closing

from channels.messages import Chat, Incoming
from channels.slack.api import Api, Json
from channels.slack.directory import Directory, read_fetched
from channels.slack.inbound import Inbound, is_dated, thread_of

PAGE = 200


async def latest(api: Api, chat: Chat, most: int) -> list[Incoming]:
    me = await api.read("auth.test")
    inbound, replies = Inbound(me["user_id"], me["bot_id"], me["team_id"]), deque[Json](maxlen=most)
    with closing(Directory(api)) as directory:
        async for page in api.pages("conversations.replies", channel=chat.id, ts=chat.thread, limit=PAGE):
            for message in filter(is_dated, page["messages"]):
                if thread_of(message):
                    replies.append(message)
                else:
                    directory.keep_root(chat.id, message)
        return [event for message in replies if (event := await read_fetched(directory, inbound, chat, message))]
