"""Carries out the requests that skip a conversation's queue."""

import asyncio
import logging
import math
import time
from dataclasses import replace

from bridge.engine.commands.menu import Commands, ConversationCall
from bridge.engine.delivery.courier import Courier
from bridge.engine.hooks.bot import Bot
from bridge.engine.turns.conversation import Conversation
from bridge.engine.turns.maintenance import CHORES, ERASE
from bridge.storage import inbox
from bridge.storage.inbox import Request

log = logging.getLogger(__name__)

COMMAND_SECONDS = 60  # the conversation's other commands, /stop too, wait for one


class Control:
    def __init__(self, bot: Bot, commands: Commands, courier: Courier) -> None:
        self._bot, self._db, self._commands, self._courier = bot, bot.db, commands, courier
        self.chore_at = -math.inf  # when the latest was done

    async def __call__(self, conversation: Conversation, request: Request) -> None:
        if request.kind in ("edit", "delete"):
            await self._amend(conversation, request)
        elif chore := CHORES.get(request.kind):
            if request.kind == ERASE:
                await conversation.abandon(request.event.text.splitlines())
            await chore(self._db, conversation.history, request.event.text)
            await self._db.write(inbox.close(request, "carried out"))
            self.chore_at = time.monotonic()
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
        who = conversation.records[event.chat], event, request.person, request.admin
        call = ConversationCall(self._bot, *who, argument, conversation, request)

        async def close(reply: str | None) -> None:
            answer = self._courier.answer(event, reply) if reply else []
            await self._db.write(*call.changes, *answer, inbox.close(request, f"the command /{command.name}"))

        try:
            async with asyncio.timeout(COMMAND_SECONDS):
                reply = await command.run(call)
            await close(reply)
        except Exception:
            log.exception("/%s failed", command.name)
            call.changes.clear()
            await close(call.say("command_failed"))
