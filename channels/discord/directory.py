"""The little that must be remembered about servers and channels, since a message does not say it."""

import asyncio
from dataclasses import dataclass

from channels.backoff import at_most
from channels.discord.api import Api, Payload
from channels.messages import Chat

THREAD_TYPES = (10, 11, 12)
PRIVATE_THREAD = 12
FORUM_TYPES = (15, 16)  # channels that hold only threads
LONGEST_SERVER_WAIT = 2


@dataclass(frozen=True, slots=True)
class Place:
    chat: Chat
    server: str | None = None  # None in a DM
    name: str = ""
    type: int = 0


def channel_of(chat: Chat) -> str:
    """To Discord a thread is a channel of its own."""
    return chat.thread or chat.id


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.media_url = api.media_url
        self.bot_id = self.application_id = ""
        self.places: dict[str, Place] = {}
        self.role_names: dict[str, str] = {}
        self.own_roles: set[str] = set()
        self.newest: dict[Chat, int] = {}  # each chat's last message at the time its server was announced
        self.missing_servers: set[str] = set()
        self._announced = asyncio.Event()

    def is_own(self, message: Payload) -> bool:
        """The bot's, or its webhook's."""
        by_webhook = "webhook_id" in message and message.get("application_id") == self.application_id
        return by_webhook or message.get("author", {}).get("id") == self.bot_id

    def start_session(self, ready: Payload) -> None:
        self.bot_id, self.application_id = ready["user"]["id"], ready["application"]["id"]
        self.places, self.role_names, self.newest = {}, {}, {}
        self.missing_servers = {server["id"] for server in ready["guilds"]}
        self._announced.clear()

    async def await_servers(self) -> None:
        """They are announced one by one after READY, but not while they have an outage."""
        if self.missing_servers:
            await at_most(LONGEST_SERVER_WAIT, self._announced.wait())

    def add_server(self, server: Payload) -> None:
        for role in server["roles"]:
            self.add_role(role)
        for channel in (*server["channels"], *server.get("threads", ())):
            place = self.add_channel(channel | {"guild_id": server["id"]})
            self.newest[place.chat] = int(channel.get("last_message_id") or 0)
        self.missing_servers.discard(server["id"])
        if not self.missing_servers:
            self._announced.set()

    def add_role(self, role: Payload) -> None:
        self.role_names[role["id"]] = role["name"]
        if (role.get("tags") or {}).get("bot_id") == self.bot_id:
            self.own_roles.add(role["id"])

    def add_channel(self, channel: Payload) -> Place:
        ids = (channel["parent_id"], channel["id"]) if channel["type"] in THREAD_TYPES else (channel["id"],)
        place = Place(Chat("discord", *ids), channel.get("guild_id"), channel.get("name") or "", channel["type"])
        self.places[channel["id"]] = place
        return place

    def remove_channel(self, channel: Payload) -> None:
        self.places.pop(channel["id"], None)

    async def place(self, channel_id: str) -> Place:
        return self.places.get(channel_id) or self.add_channel(await self._api.channel(channel_id))
