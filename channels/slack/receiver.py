"""Takes one workspace's payloads through Bolt to the host, each chat's in order."""

import asyncio
import re
from contextlib import suppress
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from channels.catchup import CatchUp
from channels.contract import Host
from channels.errors import SendError
from channels.messages import Chat, Incoming
from channels.slack.api import Api, Json, Refused
from channels.slack.cursors import Cursors
from channels.slack.directory import PATIENCE, Directory
from channels.slack.history import History
from channels.slack.inbound import Inbound

NOT_A_MEMBER = "I cannot write here. Invite me to this channel, or send me a direct message."
_MESSAGES = ("message", "app_mention")
_REVOCATIONS = ("app_uninstalled", "tokens_revoked")


class _LeanApp(AsyncApp):
    def _init_context(self, req: AsyncBoltRequest) -> None:
        """Bolt would build a web client for each request, which no listener here uses."""
        req.context.update(client=self.client, logger=self.logger)


class Receiver:
    def __init__(self, host: Host, api: Api, inbound: Inbound, command: str) -> None:
        self._api = api
        self._inbound = inbound
        self._command = command
        self._locks: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._directory = Directory(api, inbound)
        self._cursors = Cursors(host, api)
        history = History(host, api, inbound, self._directory, is_awaited=self._locks.__contains__)
        self._catch_up = CatchUp(self._cursors, history.after)
        self._app = self._build_app()

    async def reconnected(self) -> None:
        self._catch_up.close()
        await self._cursors.reconnected()
        self._catch_up.reconnected()

    def wants(self, payload: Json) -> bool:
        """Spares Bolt the rest, which is mostly the echo of the bot's own posts and edits."""
        if event := payload.get("event"):
            is_own = self._inbound.is_own(event.get("message", event))
            return event["type"] in _REVOCATIONS or (event["type"] in _MESSAGES and not is_own)
        return "command" in payload or payload.get("type") == "block_actions"

    async def receive(self, payload: Json) -> str:
        """Returns once the payload is stored, with any text that only its sender is to see."""
        return (await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))).body

    def close(self) -> None:
        self._catch_up.close()
        self._cursors.close()
        self._directory.close()

    def _build_app(self) -> AsyncApp:
        authorized = AuthorizeResult(enterprise_id=None, team_id=self._inbound.team_id)

        async def authorize() -> AuthorizeResult:
            return authorized

        async def fail(error: Exception) -> None:
            raise error

        app = _LeanApp(
            name=__name__,
            client=AsyncWebClient(),  # given a token, Bolt ignores `authorize` and may acknowledge what it drops
            authorize=authorize,
            process_before_response=True,
            request_verification_enabled=False,
            ignoring_self_events_enabled=False,
            ssl_check_enabled=False,
            url_verification_enabled=False,
            attaching_function_token_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        anything = re.compile("")
        app.event(anything)(self._on_event)
        app.command(anything)(self._on_command)
        app.action(anything)(self._on_button)
        app.error(fail)
        return app

    async def _on_event(self, event: Json) -> None:
        if event["type"] in _MESSAGES:
            await self._pass_on(self._inbound.event(event))
        else:  # the socket outlives the bot token, so ask whether that was the one revoked
            with suppress(SendError):
                await self._api.read("auth.test")

    async def _on_command(self, body: Json, ack: AsyncAck) -> None:
        await self._pass_on(self._inbound.command(body, self._command))
        await ack("" if await self._may_write_in(body["channel_id"]) else NOT_A_MEMBER)

    async def _on_button(self, body: Json, ack: AsyncAck) -> None:
        await self._pass_on(self._inbound.button(body))
        await ack()

    async def _pass_on(self, event: Incoming | None) -> None:
        # Nothing suspends between the socket and this lock, so it is taken in the order of arrival.
        if event:
            async with self._locks.setdefault(event.chat, asyncio.Lock()):
                await self._catch_up.accept(await self._directory.complete(event))

    async def _may_write_in(self, channel: str) -> bool:
        """Slack offers a slash command everywhere, even where the bot is not."""
        try:
            async with asyncio.timeout(PATIENCE):
                info = await self._api.read("conversations.info", channel=channel)
        except (SendError, TimeoutError) as error:
            return not (isinstance(error, Refused) and error.code == "channel_not_found")
        return bool(info["channel"].get("is_member", True))
