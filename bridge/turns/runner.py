"""Takes one turn from its claim to its ending, whatever happens on the way."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from bridge.agent.messages import Message
from bridge.delivery.preview import Preview
from bridge.logs import current_turn
from bridge.storage import turns
from bridge.turns.chat_run import ChatRun
from bridge.turns.finish import Finisher
from bridge.turns.prompt import opening_text, system_prompt
from bridge.turns.quarantine import GUILTY_AT, Quarantine
from bridge.turns.services import Services
from bridge.turns.turn import Turn
from turnreply import Ending, Failure, Outcome

log = logging.getLogger(__name__)

EXPIRES_AFTER = 24 * 3600


class Runner:
    def __init__(self, services: Services) -> None:
        self._services, self._db, self._settings = services, services.db, services.settings
        self._finisher = Finisher(services)
        self._quarantine = Quarantine()

    async def run(self, turn: Turn, on_finished: Callable[[Turn], None]) -> None:
        current_turn.set(turn.id)
        platform = self._services.platforms[turn.record.chat.platform]
        preview = Preview(
            self._db, self._services.courier, platform, turn.id, turn.asked, whole=turn.profile.mode != "chat"
        )
        try:
            if turn.resumed:
                await preview.adopt_earlier()
            run = ChatRun(self._services, turn, preview)
            await self._finisher.finish(turn, await self._outcome(turn, run, preview), preview)
        finally:
            preview.abandon()
        on_finished(turn)
        preview.clear_typing()

    async def _outcome(self, turn: Turn, run: ChatRun, preview: Preview) -> Outcome:
        if turn.stopped:
            return run.outcome(Ending.STOPPED)
        if turn.crashes >= GUILTY_AT:
            # Without the model's text, in case laying that out is what kills the process.
            return replace(run.outcome(Ending.FAILED, Failure.CRASHED), asides=())
        if turn.age > EXPIRES_AFTER:
            return run.outcome(Ending.FAILED, Failure.EXPIRED)
        try:
            # Stopping a turn moves this deadline to now, which cancels whatever it is waiting for.
            async with asyncio.timeout(None) as turn.deadline:
                preview.start()
                if waits := self._quarantine.must_wait(turn.crashes):
                    self._db.write(turn.checkpoint(state=turns.State.PAUSED))
                async with self._quarantine.admit(turn.crashes):
                    if waits or turn.resumed:
                        await self._db.write(turn.checkpoint(state=turns.State.RUNNING))
                    turn.limit_time(self._settings.config.limits.turn_seconds)
                    return await self._work(turn, run)
        except Exception:
            if turn.deadline and turn.deadline.expired():
                return run.outcome(Ending.TIMED_OUT)
            log.exception("The turn failed")
            return run.outcome(Ending.FAILED, Failure.INTERNAL)
        finally:
            turn.deadline = None

    async def _work(self, turn: Turn, run: ChatRun) -> Outcome:
        briefings = [await briefing(turn) for briefing in self._services.toolbox.briefings]
        run.system = system_prompt(turn, briefings)
        if turn.progress.messages:
            return await run.execute(resumed=True)
        for object_to in self._services.objections:
            if objection := await object_to(turn):
                return Outcome(Ending.ANSWERED, answer=objection, remarks=tuple(turn.progress.remarks))
        asked = [request.event for request in turn.requests if not request.overheard]
        text = opening_text(turn.requests, has_history=bool(turn.memory.messages))
        message: Message = {"role": "user", "content": text, "turn": turn.id}
        if not any(event.attachments for event in asked):
            turn.progress.messages.append(message)
            return await run.execute()
        endpoint, platform = run.models.first(turn.caller.model), self._services.platforms[turn.record.chat.platform]
        media = await self._services.attachments.read(
            platform, turn, vision=endpoint.model.vision, context_tokens=endpoint.context_tokens
        )
        if not (media.speech or media.files or any(event.text.strip() for event in asked)):
            return Outcome(Ending.ANSWERED, answer="\n\n".join(media.remarks))
        spoken = [f"[Said in the voice note: {speech}]" for speech in media.speech]
        told = [f"[The person has been told: {remark}]" for remark in media.remarks]
        turn.progress.messages.append(message | {"content": "\n\n".join([text, *spoken, *told]), "files": media.files})
        turn.progress.remarks += media.remarks
        await run.checkpoint(advanced=True)
        return await run.execute()
