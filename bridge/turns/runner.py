"""Takes one turn from its claim to its ending, whatever happens on the way."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from bridge.agent.messages import Message
from bridge.agent.progress import Progress
from bridge.delivery.preview import Preview
from bridge.logs import current_turn
from bridge.storage import turns
from bridge.turns.chat_run import ChatRun
from bridge.turns.finish import Finisher
from bridge.turns.prompt import contents, opening_text, system_prompt
from bridge.turns.quarantine import GUILTY_AT, Quarantine
from bridge.turns.services import Services
from bridge.turns.turn import Turn
from bridge.turns.waiting import GATHER_SECONDS
from channels.messages import Content, Quote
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
            turn.is_shown = preview.is_shown
            outcome = await self._outcome(turn, preview)
            while turn.extended and not turn.stopped:
                turn.progress = Progress()
                outcome = await self._outcome(turn, preview)
            await self._finisher.finish(turn, outcome, preview)
        finally:
            preview.abandon()
        on_finished(turn)
        preview.clear_typing()

    async def _outcome(self, turn: Turn, preview: Preview) -> Outcome:
        run, gathers, turn.extended = ChatRun(self._services, turn, preview), turn.extended, False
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
                if gathers:
                    await asyncio.sleep(GATHER_SECONDS)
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
        text, shown = opening_text(turn), contents(turn)
        message: Message = {"role": "user", "content": text, "turn": turn.id}
        if not any(content.attachments or (isinstance(content, Quote) and content.missing) for content in shown):
            turn.progress.messages.append(message)
            return await run.execute()

        endpoint, platform = run.models.first(turn.caller.model), self._services.platforms[turn.record.chat.platform]
        media = await self._services.attachments.read(
            platform, turn, shown, vision=endpoint.model.vision, context_tokens=endpoint.context_tokens
        )
        if media.remarks and not (media.speech or media.files or any(map(_has_words, shown))):
            return Outcome(Ending.ANSWERED, answer="\n\n".join(media.remarks))
        told = [f"[The person has been told: {remark}]" for remark in media.remarks]
        turn.progress.messages.append(
            message | {"content": "\n\n".join([text, *media.speech, *told]), "files": media.files}
        )
        turn.progress.remarks += media.remarks
        await run.checkpoint(advanced=True)
        return await run.execute()


def _has_words(content: Content) -> bool:
    return bool(content.text.strip()) or any(file.is_card for file in content.attachments)
