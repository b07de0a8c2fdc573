"""All the wiring."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import aiohttp

from bridge import web
from bridge.agent.models import Models
from bridge.commands import choices, linking, turn_control
from bridge.commands.control import Control
from bridge.commands.registry import Commands
from bridge.config.schema import Config, Voice
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.embedded import open_endpoints
from bridge.errors import AdminError
from bridge.intake import admin
from bridge.intake.listening import Listener
from bridge.intake.reception import Reception
from bridge.media.attachments import AttachmentReader, Transcriber
from bridge.media.speech import LocalTranscriber, RemoteTranscriber
from bridge.platforms import Platform
from bridge.rooms.preparing import Preparer
from bridge.rooms.relay import Relay
from bridge.storage.database import Database
from bridge.storage.opening import open_database
from bridge.storage.tidying import tidy
from bridge.sweeping import SWEEP_SECONDS, sweep
from bridge.tools import clock, delegate, knowledge, mcp, memory, reminders
from bridge.tools.toolbox import Toolbox
from bridge.turns import approvals
from bridge.turns.conversation import Conversation, Staff
from bridge.turns.runner import Runner
from bridge.turns.services import Services
from bridge.workers import SharedWorkers, Workers
from channels.contract import Channel
from channels.network import connector

log = logging.getLogger(__name__)

DRAIN_SECONDS = 3.0
TIDY_SECONDS = 3600

Job = Callable[[], Awaitable[None]]


def platform_channels(config: Config) -> list[Channel]:
    """An SDK is imported only if its platform is configured."""
    channels: list[Channel] = []
    if telegram := config.telegram:
        from channels.telegram.channel import TelegramChannel

        channels.append(TelegramChannel(telegram.token.get_secret_value(), telegram.api_url, telegram.rich))
    if discord := config.discord:
        from channels.discord.channel import DiscordChannel

        channels.append(DiscordChannel(discord.token.get_secret_value(), discord.api_url))
    if slack := config.slack:
        from channels.slack.channel import SlackChannel

        tokens = slack.bot_token.get_secret_value(), slack.app_token.get_secret_value()
        channels.append(SlackChannel(*tokens, slack.api_url, slack.command))
    return channels


class App:
    def __init__(
        self, settings: Settings, db: Database, http: aiohttp.ClientSession, models: Models, channels: Sequence[Channel]
    ) -> None:
        self.settings, self.db, self.http, self.models = settings, db, http, models
        self.platforms = {channel.name: Platform(channel, settings, lambda: db.team.size) for channel in channels}
        self.courier = Courier(db, self.platforms)
        self.courier.prepare = Preparer(db, settings, self.platforms, self.courier)
        self.toolbox = Toolbox()
        self.commands = Commands(settings)
        self.commands.add(*turn_control.COMMANDS, *choices.COMMANDS, *approvals.COMMANDS)
        self.attachments = AttachmentReader(db, settings, transcriber(settings.config.voice, http))
        self.relay = Relay(db, settings, self.platforms, self.courier)
        self.services = Services(
            db,
            settings,
            self.platforms,
            self.courier,
            self.relay,
            models,
            self.attachments,
            self.toolbox,
            approvals.Approvals(db, settings, self.courier),
        )
        self._draining = asyncio.Event()
        control = Control(db, settings, self.commands, self.courier)
        staff = Staff(Runner(self.services), control, self._draining)
        self.conversations = SharedWorkers(
            db, "conversation", lambda key, bell: Conversation(self.services, staff, key, bell).serve()
        )
        # Each runs in the background, and again if it fails.
        self.jobs: list[Job] = [lambda: sweep(db, self.courier, self.conversations, control), self._tidy]
        self.reception = Reception(db, settings, self.commands, self.courier, self.relay, self.conversations.wake)
        self._receivers = list(self.platforms.values())
        for feature in (admin, linking, memory, clock, reminders, knowledge, mcp, delegate):
            feature.attach(self)

    async def run(self, drain_seconds: float = DRAIN_SECONDS, *, until_cancelled: bool = False) -> None:
        """Until no channel has more to say. What is unfinished is left to the next start."""
        jobs = Workers[Job](lambda job, _: job())
        try:
            await self.courier.recover()
            for job in self.jobs:
                jobs.wake(job)
            if not any(await asyncio.gather(*map(self._receive, self._receivers))):
                raise AdminError("No platform is working; the reasons are above.")
            if until_cancelled:
                await asyncio.Event().wait()
        finally:
            try:
                await self._shut_down(0 if self.db.trouble else drain_seconds)
            finally:
                await jobs.close()

    async def _shut_down(self, drain_seconds: float) -> None:
        self._draining.set()
        deadline = time.monotonic() + drain_seconds
        try:
            await self.conversations.drain(drain_seconds * 2 / 3)
            await self.conversations.close()
            await self.courier.workers.drain(deadline - time.monotonic())
        finally:
            await self.conversations.close()
            await self.courier.workers.close()
            for platform in self.platforms.values():
                await platform.close()

    async def _receive(self, platform: Platform) -> bool:
        def stand_by() -> None:
            platform.trouble = None
            platform.ready.set()

        await self.db.team.lead(platform.channel.name, stand_by)
        return await Listener(self.db, platform, self.reception, self.courier, self.commands.menu()).listen()

    async def _tidy(self) -> None:
        await asyncio.sleep(SWEEP_SECONDS)  # after the work that a restart left
        while True:
            await tidy(self.db, self.settings.config.storage.keep_days)
            await asyncio.sleep(TIDY_SECONDS)


@contextlib.asynccontextmanager
async def open_app(
    settings: Settings, channels: Sequence[Channel], *, with_web: bool = True, shared: bool = True
) -> AsyncIterator[App]:
    async with contextlib.AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings.config.storage, as_engine=True, shared=shared))
        http = await stack.enter_async_context(http_session())
        models = Models(settings, http, await open_endpoints(settings.config, stack))
        app = App(settings, db, http, models, channels)
        if with_web and settings.config.web.enabled:
            web.attach(app)
        yield app


def http_session() -> aiohttp.ClientSession:
    """Each caller sets its own time limits, and the model slots cap the connections."""
    return aiohttp.ClientSession(
        connector=connector(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def transcriber(voice: Voice | None, http: aiohttp.ClientSession) -> Transcriber | None:
    if voice and voice.base_url:
        return RemoteTranscriber(http, voice.base_url, voice.name, voice.api_key.get_secret_value())
    return LocalTranscriber(voice.local) if voice and voice.local else None
