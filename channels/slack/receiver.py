"""Takes one workspace's payloads to the host, each chat's in order. Bolt routes commands and presses."""

import asyncio
import logging
import re
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from channels.catchup import CatchUp
from channels.contract import Host
from channels.errors import MALFORMED, Refusal, SendError
from channels.messages import Chat
from channels.slack.api import Api, Json
from channels.slack.cursors import Cursors
from channels.slack.directory import PATIENCE, Directory, Draft, Parser
from channels.slack.history import SlackHistory
from channels.slack.inbound import Inbound
from channels.slack.manifest import REACTION_EVENTS
from channels.slack.twins import Twins

log = logging.getLogger(__name__)

NOT_A_MEMBER = "I cannot write here. Invite me to this channel, or send me a direct message."
COMMAND_HOLD = 0.5  # behind catching up; Slack shows an error if a command or a press is not confirmed in 3 s
_UNREADABLE = "Skipped an event from Slack that cannot be read"
_MESSAGES = ("message", "app_mention")
_REVOCATIONS = ("app_uninstalled", "tokens_revoked")


class _NotStored(Exception):
    """Keeps its cause from being taken for a fault in the payload."""


class Receiver:
    def __init__(self, host: Host, api: Api, inbound: Inbound, command: str) -> None:
        self._host = host
        self._api = api
        self._inbound = inbound
        self._command = command
        self._locks: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._directory = Directory(api)
        self._twins = Twins(api)
        self._cursors = Cursors(host, api)
        history = SlackHistory(host, api, inbound, self._directory, is_awaited=self._locks.__contains__)
        self._catch_up = CatchUp(self._cursors, history.after, mirrors=host.mirrors)
        self._app = self._build_app()

    async def reconnected(self) -> None:
        self._catch_up.close()
        self._directory.forget_contents()  # they may have changed meanwhile
        await self._cursors.reconnected()
        self._catch_up.reconnected()

    def wants(self, payload: Json) -> bool:
        """The rest is mostly the echo of the bot's own posts and edits."""
        try:
            if not (event := payload.get("event")):
                return "command" in payload or payload.get("type") == "block_actions"
            if event["type"] in REACTION_EVENTS:
                on_message = event["item"]["type"] == "message" and not self._inbound.is_own(event)
                return on_message and self._host.mirrors(Chat("slack", event["item"]["channel"]))
            if event["type"] not in _MESSAGES:
                return event["type"] in _REVOCATIONS
            self._directory.notice_change(event)
            if deletion := self._inbound.own_deletion(event):
                return self._host.mirrors(deletion.chat)
            return not self._inbound.is_own(event.get("message", event))
        except MALFORMED:
            log.exception(_UNREADABLE)
            return False

    async def receive(self, payload: Json) -> str:
        """Returns once the payload is stored or found unreadable, with any text that only its sender is to see."""
        try:
            if not (event := payload.get("event")):
                return (await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))).body
            await self._on_event(event)
        except _NotStored as error:
            raise error.__cause__ or error from None
        except Exception:
            log.exception(_UNREADABLE)
        return ""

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

        app = AsyncApp(
            name=__name__,
            client=AsyncWebClient(),  # given a token, Bolt ignores `authorize` and may acknowledge what it drops
            authorize=authorize,
            process_before_response=True,
            request_verification_enabled=False,
        )
        anything = re.compile("")
        app.command(anything)(self._on_command)
        app.action(anything)(self._on_button)
        app.error(fail)
        return app

    async def _on_event(self, event: Json) -> None:
        if event["type"] in REACTION_EVENTS:
            await self._on_reaction(event)
        elif deletion := self._inbound.own_deletion(event):
            await self._pass_on(lambda _: deletion)
        elif event["type"] in _MESSAGES:
            await self._on_message(event)
        else:  # the socket outlives the bot token, so ask whether that was the one revoked
            with suppress(SendError):
                await self._api.read("auth.test")

    async def _on_message(self, event: Json) -> None:
        draft = Draft(self._directory, partial(self._inbound.event, event))
        if not draft.event:
            return
        said = draft.event
        if said.private or said.mentioned or (said.quote and said.quote.from_me) or said.text.startswith("!"):
            self._catch_up.hurry(said.chat)
        if event["type"] == "message":
            if draft.event.kind == "message":
                self._twins.arrived(event)
            with self._cursors.arriving(said), self._catch_up.arriving(said.id):
                async with self._in_order(draft.event.chat):
                    await self._store(draft)
        elif twin := self._twins.expect(event):
            with self._catch_up.arriving(said.id):
                async with self._in_order(draft.event.chat):
                    whole = await self._twins.whole(event, twin)
                    await self._store(Draft(self._directory, partial(self._inbound.message, event["channel"], whole)))

    async def _on_reaction(self, event: Json) -> None:
        channel = Chat("slack", event["item"]["channel"])
        threads = [lock for chat, lock in self._locks.items() if chat.thread and chat.parent == channel]
        async with self._in_order(channel):
            for lock in threads:  # its message may be waiting in any of them
                async with lock:
                    pass
            if reaction := self._inbound.reaction(event, await self._directory.is_bot(event["user"])):
                try:
                    await self._host.accept_reaction(reaction)
                except Exception as error:
                    raise _NotStored from error

    async def _on_command(self, body: Json, ack: AsyncAck) -> None:
        may_write = asyncio.create_task(self._may_write_in(body["channel_id"]))
        try:
            await self._pass_on(partial(self._inbound.command, body, self._command))
            await ack("" if await may_write else NOT_A_MEMBER)
        finally:
            may_write.cancel()

    async def _on_button(self, body: Json, ack: AsyncAck) -> None:
        await self._pass_on(partial(self._inbound.button, body))
        await ack()

    async def _pass_on(self, parse: Parser) -> None:
        if (draft := Draft(self._directory, parse)).event:
            hurry = asyncio.get_running_loop().call_later(COMMAND_HOLD, self._catch_up.release, draft.event.chat)
            async with self._in_order(draft.event.chat):
                await self._store(draft)
            hurry.cancel()

    def _in_order(self, chat: Chat) -> asyncio.Lock:
        """Nothing suspends between the socket and this lock, so it is taken in the order of arrival."""
        return self._locks.setdefault(chat, asyncio.Lock())

    async def _store(self, draft: Draft) -> None:
        if event := await draft.complete():
            try:
                await self._catch_up.accept(event)
            except Exception as error:
                raise _NotStored from error

    async def _may_write_in(self, channel: str) -> bool:
        """Slack offers a slash command everywhere, even where the bot is not."""
        try:
            async with asyncio.timeout(PATIENCE):
                info = await self._api.read("conversations.info", channel=channel)
        except (SendError, TimeoutError) as error:
            return not (isinstance(error, Refusal) and error.code == "channel_not_found")
        return bool(info["channel"].get("is_member", True))
