"""Reads a thread on demand. Any worker can, since it needs no gateway."""

import asyncio
import logging

from channels.discord.api import PAGE_SIZE, Api, Payload
from channels.discord.directory import Directory, channel_of
from channels.discord.inbound import Reader
from channels.discord.retrying import insist, member_if_present
from channels.errors import MALFORMED
from channels.messages import Chat, Incoming

log = logging.getLogger(__name__)

LOOKUPS_AT_ONCE = 5


async def latest(api: Api, chat: Chat, most: int) -> list[Incoming]:
    directory = Directory(api)
    directory.bot_id = (await api.call("GET", "/users/@me"))["id"]
    place, reader, messages = await directory.place(channel_of(chat)), Reader(directory), list[Payload]()
    while len(messages) < most:
        page = await insist(lambda: api.page_before(channel_of(chat), messages[0]["id"] if messages else None))
        messages[:0] = page
        if len(page) < PAGE_SIZE:
            break
    if any("webhook_id" in each for each in messages):
        directory.application_id = await api.application_id()
    authors = {each["author"]["id"] for each in messages if "author" in each and not each["author"].get("bot")}
    members, events = await _members(api, place.server, authors) if place.server else {}, []
    for message in messages[-most:]:
        try:
            if reader.is_for_host(message):
                events.append(reader.message(message | {"member": members.get(message["author"]["id"])}, place))
        except MALFORMED:
            log.exception("A message in %s cannot be read, and was skipped", chat.key)
    return events


async def _members(api: Api, server: str, users: set[str]) -> dict[str, Payload | None]:
    slots = asyncio.Semaphore(LOOKUPS_AT_ONCE)

    async def look_up(user: str) -> tuple[str, Payload | None]:
        async with slots:
            return user, await member_if_present(api, server, user)

    return dict(await asyncio.gather(*map(look_up, users)))
