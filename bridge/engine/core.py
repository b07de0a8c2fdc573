"""Puts the engine's parts together, and runs them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from bridge.common.clock import steady_time
from bridge.common.errors import AdminError
from bridge.common.vitals import Vitals
from bridge.engine import health
from bridge.engine.commands import approving, choices, timezone, turn_control
from bridge.engine.commands.control import Control
from bridge.engine.commands.menu import Commands
from bridge.engine.delivery.courier import Courier
from bridge.engine.delivery.platforms import Platform
from bridge.engine.history.unseen import delete_unseen
from bridge.engine.hooks.bot import Bot
from bridge.engine.hooks.payments import Payments
from bridge.engine.hooks.registry import Registry
from bridge.engine.intake import access, claim
from bridge.engine.intake.dismissing import dismiss
from bridge.engine.intake.listening import Listener
from bridge.engine.intake.reception import Reception
from bridge.engine.settings import Settings
from bridge.engine.sweeping import SWEEP_SECONDS, sweep
from bridge.engine.turns.approvals import Approvals
from bridge.engine.turns.attachments import AttachmentReader
from bridge.engine.turns.consulting import consult
from bridge.engine.turns.conversation import Conversation
from bridge.engine.turns.runner import Runner
from bridge.engine.turns.salvage import Salvage
from bridge.engine.turns.services import Services
from bridge.engine.workers import Bell, SharedWorkers, Workers
from bridge.llm.models import Models
from bridge.storage import accounts, files, minutes
from bridge.storage.database import Database
from bridge.storage.restores import LatestRestore
from bridge.storage.tidying import tidy
from channels.contract import Channel

DRAIN_SECONDS = 3.0
TIDY_SECONDS = 3600
EXPIRE_SECONDS = 300


class Engine:
    def __init__(
        self, settings: Settings, db: Database, models: Models, channels: Sequence[Channel], registry: Registry
    ) -> None:
        self.settings, self.db, self.models, self.registry = settings, db, models, registry
        self.platforms = {channel.name: Platform(channel, settings, lambda: db.cluster.size) for channel in channels}
        self._receivers = list(self.platforms.values())
        self.vitals, self._restore = Vitals(), LatestRestore()
        self.courier = courier = Courier(db, self.platforms, registry.preparers, self.vitals, self._restore)
        self.bot = bot = Bot(
            db,
            settings,
            self.platforms,
            lambda *event: self.reception.submit(*event),
            courier,
            registry.all_tables,
            vitals=self.vitals,
            conversation_of=registry.conversation_of,
            denies=lambda record, sender: access.is_denied(settings.config, record, sender),
            admitted=lambda record, sender: access.admitted(db, settings.config, record, sender),
            is_admin=lambda platform, sender: access.holds_admin(db, settings.config, platform, sender),
            dismiss=lambda *whom: dismiss(db, registry, self.conversations.wake, *whom),
            consult=lambda asked: consult(services, asked),
            paying=Payments(db, settings, registry).paying,
        )
        registry.after_commit.append(health.watch_model)
        for start in registry.on_start:
            start(bot)

        own = [*turn_control.COMMANDS, *choices.COMMANDS, *approving.COMMANDS, timezone.command(registry)]
        self.commands = Commands(settings, own, registry.commands)
        self.attachments, approvals = AttachmentReader(db, settings), Approvals(db, settings, courier, registry)
        services = Services(db, settings, self.platforms, courier, models, self.attachments, approvals, registry, bot)
        self._runner, self._control = Runner(services), Control(bot, self.commands, courier, registry)
        self._conversation = partial(Conversation, services, self._runner, self._control, self._restore)
        self._salvage = Salvage(bot)
        self.conversations: SharedWorkers = SharedWorkers(db, "conversation", self._serve)
        self.reception: Reception = Reception(bot, registry, self.commands, courier, self.conversations.wake)

    async def run(self, drain_seconds: float = DRAIN_SECONDS, *, until_cancelled: bool = False) -> None:
        """Until no channel has more to say. What is unfinished is left to the next start."""
        jobs = Workers[Callable[[], Awaitable[object]]](lambda job, _: job())
        try:
            await self._restore.load(self.db)
            await self.courier.recover()
            jobs.wake(partial(health.tell_of_restores, self.bot))
            jobs.wake(partial(sweep, self.db, self.courier, self.conversations, self._control))
            jobs.wake(self._tidy)
            jobs.wake(self._expire)
            jobs.wake(partial(self._runner.condenser.keep_condensing, self.conversations.wake))
            for job in self.registry.jobs:
                jobs.wake(partial(job, self.bot))
            if self.platforms.keys() & self.settings.config.platforms.keys():
                jobs.wake(partial(claim.keep_offering, self.db, self.settings))
            if not any(await asyncio.gather(*map(self._receive, self._receivers))):
                raise AdminError("No platform is working; the reasons are above.")
            if until_cancelled:
                await asyncio.Event().wait()
            for finish in self.registry.on_end_of_input:
                await finish(self.bot)
        finally:
            try:
                await self._shut_down(0 if self.db.trouble else drain_seconds)
            finally:
                await jobs.close()

    async def _serve(self, conversation: str, bell: Bell) -> None:
        try:
            await self._runner.condenser.store(conversation)
            await self._conversation(conversation, bell).serve()
            await self._runner.condenser.store(conversation)
        except Exception as error:
            await self._salvage(conversation, error)
            raise

    async def _shut_down(self, drain_seconds: float) -> None:
        self._runner.draining = True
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

    async def listen(self, platform: Platform) -> bool:
        return await Listener(self.bot, platform, self.reception, self.courier, self.commands.menu()).listen()

    async def _receive(self, platform: Platform) -> bool:
        def stand_by() -> None:
            platform.trouble = None
            platform.ready.set()

        await self.db.cluster.lead(platform.channel.name, stand_by)
        return await self.listen(platform)

    async def _tidy(self) -> None:
        await asyncio.sleep(SWEEP_SECONDS)  # after the work that a restart left
        since = 0.0
        while True:
            if time.time() < steady_time() + TIDY_SECONDS:  # else the clock has leapt, and everything looks old
                began, storage = time.time(), self.settings.config.storage
                await tidy(self.db, storage.keep_days, self.registry.all_tables)
                await delete_unseen(self.db, since)
                await files.keep_within(self.db, storage.files_mb)
                since = began - TIDY_SECONDS  # for slow commits, and other workers' clocks
            await asyncio.sleep(TIDY_SECONDS)

    async def _expire(self) -> None:
        while True:
            await asyncio.sleep(EXPIRE_SECONDS)
            if time.time() > steady_time() + EXPIRE_SECONDS:
                continue
            oldest_judged = time.time() - 3600 * self.settings.config.limits.catch_up_hours
            await self.db.write(accounts.drop_expired(), *minutes.drop_expired(oldest_judged))
