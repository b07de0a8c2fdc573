"""Carries out the requests that skip a conversation's queue."""

import logging
import math
import time
from dataclasses import replace

from bridge.commands.registry import Call, Commands
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.storage import inbox
from bridge.storage.database import Database
from bridge.storage.inbox import Request
from bridge.turns.conversation import Conversation
from bridge.turns.errands import ERASE, ERRANDS

log = logging.getLogger(__name__)


class Control:
    def __init__(self, db: Database, settings: Settings, commands: Commands, courier: Courier) -> None:
        self._db, self._settings, self._commands, self._courier = db, settings, commands, courier
        self.errand_at = -math.inf  # when the latest was done

    async def __call__(self, conversation: Conversation, request: Request) -> None:
        if request.kind in ("edit", "delete"):
            await self._amend(conversation, request)
        elif errand := ERRANDS.get(request.kind):
            if request.kind == ERASE:
                await conversation.abandon(request.event.text.splitlines())
            await errand(self._db, conversation.memory, request.event.text)
            await self._db.write(inbox.close(request, "carried out"))
            self.errand_at = time.monotonic()
        elif self._courier.serves(request.event.chat):
            await self._command(conversation, request)

    async def _amend(self, conversation: Conversation, request: Request) -> None:
        event = request.event
        if not (target := await inbox.untaken_message(self._db, event.chat, event.target or "")):
            await self._db.write(inbox.close(request, "the message was no longer waiting"))
            return
        edited = replace(target.event, text=event.text, markdown=event.markdown) if request.kind == "edit" else None
        conversation.amend(target, edited)
        change = inbox.rewrite(target, edited) if edited else inbox.close(target, "deleted by its sender")
        await self._db.write(change, inbox.close(request, "applied"))

    async def _command(self, conversation: Conversation, request: Request) -> None:
        event = request.event
        if not (parsed := self._commands.parse(event.text)):
            await self._db.write(inbox.close(request, "no such command"))
            return
        command, argument = parsed
        call = Call(self._db, self._settings, conversation, request, conversation.records[event.chat], argument)
        try:
            reply = await command.run(call)
        except Exception:
            log.exception("/%s failed", command.name)
            call.changes, reply = [], call.say("command_failed")
        answer = self._courier.answer(event, reply) if reply else []
        await self._db.write(*call.changes, *answer, inbox.close(request, f"the command /{command.name}"))
        for chat in {event.chat, *call.notified}:
            self._courier.wake(chat)
