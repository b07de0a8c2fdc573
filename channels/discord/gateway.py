"""Keeps discord.py's gateway socket connected, and hands its events over unparsed.

`Client.connect` is not used: it builds a model of every payload, cannot be given the gateway's address, and
identifies without regard to the daily budget.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import discord
import yarl
from discord.gateway import DiscordWebSocket, ReconnectWebSocket

from channels.backoff import Backoff, at_most
from channels.bursts import Burst
from channels.contract import Host
from channels.discord.api import Api, Payload
from channels.errors import Misconfigured, SendError, TokenRefused
from channels.network import network_errors

log = logging.getLogger(__name__)

Handlers = Mapping[str, Callable[[Payload], Any]]

CONNECT_TIMEOUT = 30
RESUME_WINDOW = 180  # the address for resuming may never come back
STEADY_AFTER = 5  # a connection that ends sooner lengthens the wait for the next
LOW_IDENTIFY_BUDGET = 50
SESSION_LOST_CODES = (4003, 4007, 4009)  # invalidated, a wrong sequence number, timed out
INTENT_REFUSED = 4014

TOKEN_ADVICE = (
    "In the Discord developer portal, open your application, then Bot, then Reset Token, "
    "and put the new token in `token` under [discord] or in CHATBRIDGE_DISCORD_TOKEN."
)
TOKEN_REFUSED = f"Discord refused the token. {TOKEN_ADVICE}"
FATAL_CLOSE_CODES = {
    4004: TOKEN_REFUSED,
    4011: "Discord wants this bot sharded, which chatbridge cannot do. Keep it in fewer than 2,500 servers.",
}
WITHOUT_CONTENT = (
    "The Message Content intent is off, so the bot reads only DMs, slash commands and messages that mention it. "
    "It cannot follow a thread, overhear a channel, relay a room, or see what someone replies to."
)

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
# At debug level the SDK logs whole payloads, with the tokens of interactions.
logging.getLogger("discord").setLevel(logging.WARNING)


class Gateway:
    def __init__(self, api: Api, host: Host, handlers: Handlers) -> None:
        self._api = api
        self._host = host
        self._handlers = handlers
        self._client = self._new_client(message_content=True)
        self._socket: DiscordWebSocket | None = None
        self._dropped_at = 0.0
        self._backoff = Backoff()

    async def run(self) -> NoReturn:
        while True:
            try:
                with network_errors("Discord"):
                    await self._receive(await self._connect())
            except TokenRefused:
                raise Misconfigured(TOKEN_REFUSED) from None
            except (ReconnectWebSocket, discord.ConnectionClosed) as error:
                code = error.code if isinstance(error, discord.ConnectionClosed) else None
                if code in FATAL_CLOSE_CODES:
                    raise Misconfigured(FATAL_CLOSE_CODES[code]) from None
                if code == INTENT_REFUSED:
                    log.warning("%s Switch it on in the Discord developer portal, and restart.", WITHOUT_CONTENT)
                    self._client, self._socket = self._new_client(message_content=False), None
                self._host.trouble("the connection to Discord's gateway closed")
                await self._backoff.wait()
            except SendError as error:
                self._host.trouble(str(error))
                await self._backoff.wait(error)

    def _new_client(self, *, message_content: bool) -> discord.Client:
        intents = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=message_content)
        intents.guild_reactions = self._host.mirrors()
        client = discord.Client(intents=intents, max_messages=None)
        client.http = self._api
        client.loop = asyncio.get_running_loop()
        client._connection.parsers = {name: partial(self._handle, name) for name in self._handlers}
        return client

    async def _hang_up_for_reactions(self, socket: DiscordWebSocket) -> None:
        """A reload can add the first room."""
        if self._client.intents.guild_reactions:
            return
        await self._host.until_mirroring()
        log.info("Connecting to Discord again, to hear of reactions in rooms.")
        await socket.close()

    def _handle(self, name: str, payload: Payload) -> None:
        try:
            self._handlers[name](payload)
        except Exception:
            if name == "READY":  # nothing works without it
                raise
            log.exception("Discord's %s event was skipped", name)

    async def _connect(self) -> DiscordWebSocket:
        if self._host.mirrors() and not self._client.intents.guild_reactions:  # a session keeps its intents
            self._client, self._socket = self._new_client(message_content=self._client.intents.message_content), None
        last = self._socket
        if last and last.session_id and time.monotonic() - self._dropped_at < RESUME_WINDOW:
            opening = DiscordWebSocket.from_client(
                self._client, gateway=last.gateway, session=last.session_id, sequence=last.sequence, resume=True
            )
        else:
            # Without `initial` the SDK sleeps for 5 s first.
            opening = DiscordWebSocket.from_client(self._client, gateway=await self._await_budget(), initial=True)
        async with asyncio.timeout(CONNECT_TIMEOUT):
            self._socket = await opening
        return self._socket

    async def _await_budget(self) -> yarl.URL:
        """The gateway's address. Discord resets the token of a bot that overdraws, so the last starts are spread."""
        gateway = await self._api.call("GET", "/gateway/bot")
        budget = gateway["session_start_limit"]
        if (left := budget["remaining"]) < LOW_IDENTIFY_BUDGET:
            wait = budget["reset_after"] / 1000 / (left + 1)
            self._host.trouble(f"Discord allows only {left} more starts today, so this one waits {wait:.0f} s")
            await asyncio.sleep(wait)
        return yarl.URL(gateway["url"])

    async def _receive(self, socket: DiscordWebSocket) -> NoReturn:
        opened_at, first_sequence, burst = time.monotonic(), socket.sequence, Burst()
        close_code = 4000  # keeps the session open for resuming
        watching = asyncio.create_task(self._hang_up_for_reactions(socket))
        try:
            while True:
                await socket.poll_event()
                await burst.take()
        except asyncio.CancelledError:
            close_code = 1000
            raise
        finally:
            watching.cancel()
            if socket.sequence != first_sequence:  # a resume that fails does not extend the time for resuming
                self._dropped_at = time.monotonic()
            if time.monotonic() - opened_at > STEADY_AFTER:
                self._backoff.reset()
            if socket.socket.close_code in SESSION_LOST_CODES:
                self._socket = None
            await at_most(1, socket.close(close_code))
