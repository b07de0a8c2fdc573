"""The Socket Mode connection.

The SDK's client retries for ever and in silence, even with a revoked token, so this one keeps the socket itself.
"""

import asyncio
import json
import logging
import math
import time
from contextlib import suppress

import aiohttp

from channels.backoff import Backoff
from channels.bursts import Burst
from channels.contract import Host
from channels.errors import MALFORMED, Misconfigured, RetryLater, SendError
from channels.network import network_errors
from channels.slack.api import Api, Json
from channels.slack.inbound import Inbound
from channels.slack.receiver import Receiver

log = logging.getLogger(__name__)

HEARTBEAT = 20
HELLO_PATIENCE = 20
STEADY_AFTER = 3  # a connection that ends sooner, and brought nothing, counts as a failed attempt
_CLOSE_QUICKLY = aiohttp.ClientWSTimeout(ws_close=1)


class Connection:
    def __init__(self, host: Host, api: Api, command: str) -> None:
        self._host = host
        self._api = api
        self._command = command
        self._backoff = Backoff()
        self._greeted_at = math.inf
        self._tasks = asyncio.TaskGroup()
        self._receiver: Receiver | None = None

    async def run(self) -> None:
        """An event that cannot be stored ends it unacknowledged, and the next run's catch-up finds that event."""
        self._api.check_token_shapes()
        try:
            async with self._tasks:
                self._tasks.create_task(self._stay_connected())
                raise Misconfigured(await self._api.token_refusal())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if self._receiver:
                self._receiver.close()

    async def _stay_connected(self) -> None:
        while True:
            self._greeted_at, failure = math.inf, None
            try:
                await self._connect()
            except SendError as error:
                self._host.trouble(str(failure := error))
            if is_steady := time.monotonic() - self._greeted_at >= STEADY_AFTER:
                self._backoff.reset()
            if failure or not is_steady:
                await self._backoff.wait(failure)

    async def _connect(self) -> None:
        """Returns when Slack asks for a fresh connection, as it does every few hours."""
        me = await self._api.read("auth.test")
        inbound = Inbound(me["user_id"], me["bot_id"], me["team_id"])
        receiver = self._receiver = self._receiver or Receiver(self._host, self._api, inbound, self._command)
        url = await self._api.socket_url()
        with network_errors("Slack"):
            socket = await self._api.session.ws_connect(url, heartbeat=HEARTBEAT, timeout=_CLOSE_QUICKLY)
        async with socket:
            frame, burst = await _next_frame(socket, HELLO_PATIENCE), Burst()
            while frame.get("type") != "disconnect":
                if frame.get("type") == "hello":
                    await self._greeted(frame, inbound, receiver)
                elif "envelope_id" in frame:
                    self._backoff.reset()
                    await self._take(socket, frame, receiver)
                await burst.take()
                frame = await _next_frame(socket)
        if frame.get("reason") == "link_disabled":
            raise Misconfigured("Socket Mode is off for this Slack app. Turn it on under Settings, Socket Mode.")
        if frame.get("reason") not in ("warning", "refresh_requested"):
            raise RetryLater(f"Slack ended the connection ({frame.get('reason')})")

    async def _greeted(self, hello: Json, inbound: Inbound, receiver: Receiver) -> None:
        if hello.get("num_connections", 1) > 1:
            log.warning("This Slack app has another connection. If that is a second program, it takes some messages.")
        self._greeted_at = time.monotonic()
        self._host.connected(inbound.user_id)
        await receiver.reconnected()

    async def _take(self, socket: aiohttp.ClientWebSocketResponse, envelope: Json, receiver: Receiver) -> None:
        async def store_then_acknowledge() -> None:
            await _acknowledge(socket, envelope, await receiver.receive(envelope["payload"]))

        if receiver.wants(envelope.get("payload") or {}):
            self._tasks.create_task(store_then_acknowledge())
        else:
            await _acknowledge(socket, envelope)


async def _next_frame(socket: aiohttp.ClientWebSocketResponse, patience: float | None = None) -> Json:
    with network_errors("Slack"):
        frame = await socket.receive(patience)
    if frame.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
        raise RetryLater("the connection to Slack was lost")
    try:
        return {**json.loads(frame.data or "{}")}
    except MALFORMED:
        log.warning("Skipped a frame from Slack that is no JSON object")
        return {}


async def _acknowledge(socket: aiohttp.ClientWebSocketResponse, envelope: Json, text: str = "") -> None:
    answer = {"payload": {"text": text}} if text else {}
    with suppress(ConnectionError):  # Slack then sends the envelope again
        await socket.send_json({"envelope_id": envelope["envelope_id"], **answer})
