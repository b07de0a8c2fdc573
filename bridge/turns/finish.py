"""The one way in which a turn ends."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from bridge.agent.messages import Message, clip, repaired
from bridge.delivery.packing import Layout, pack_opening, pack_reply
from bridge.delivery.preview import Preview
from bridge.storage import files, outbox, transcript, turns
from bridge.storage.database import Statement
from bridge.turns.approvals import withdraw_buttons
from bridge.turns.prompt import opening_text
from bridge.turns.services import FinishHook, Services
from bridge.turns.turn import Turn
from channels.messages import Chat
from turnreply import Ending, Failure, Outcome, visible_reply

log = logging.getLogger(__name__)

OFF_LOOP_AT = 4000  # characters; longer replies are laid out in a thread
# After these failures the message itself may be at fault, and would fail every later turn too.
HARMFUL = (Failure.OVERFLOW, Failure.REJECTED, Failure.FILTERED, Failure.CRASHED)
KEPT_OF_HARMFUL = 200


class Finisher:
    def __init__(self, services: Services) -> None:
        self._services, self._settings = services, services.settings

    async def finish(self, turn: Turn, outcome: Outcome, preview: Preview) -> None:
        """Commits the transcript row, the snapshot and the bubbles together."""
        turn.closing = True
        if turn.stopped:
            outcome = replace(outcome, ending=Ending.STOPPED, failure=None)
        await preview.close()
        sides = await self._services.relay.other_sides(turn.record, turn.record.conversation)
        try:
            await self._commit(turn, outcome, preview, sides, self._services.on_finish)
        except Exception:
            # Running the turn again would pay for the model again, meet the same fault and show nothing.
            log.exception("The turn's ending could not be stored, so a notice takes its place")
            del turn.progress.messages[1:]
            turn.progress.partial_tool_use = None
            if not turn.stopped:
                outcome = replace(outcome, ending=Ending.FAILED, failure=Failure.INTERNAL)
            outcome = replace(outcome, answer="", asides=(), remarks=(), cut=False)
            await self._commit(turn, outcome, preview, sides, hooks=())
        for chat in (turn.record.chat, *sides):
            self._services.courier.wake(chat)
        log.info("Turn ended in %s: %s", turn.record.chat.key, outcome.failure or outcome.ending)

    async def _commit(
        self, turn: Turn, outcome: Outcome, preview: Preview, sides: list[Chat], hooks: Sequence[FinishHook]
    ) -> None:
        if len(outcome.answer) + sum(map(len, outcome.asides)) > OFF_LOOP_AT:
            text, statements = await asyncio.to_thread(self._compose, turn, outcome, preview, sides)
        else:
            text, statements = self._compose(turn, outcome, preview, sides)
        statements += withdraw_buttons(turn)
        statements += [statement for hook in hooks for statement in hook(turn, outcome)]
        if turn.live:
            exchange = _exchange(turn, outcome, text)
            statements.append(turn.memory.join(turn.id, exchange, turn.progress.partial_tool_use))
        ending = turns.finish(
            turn.id, ending=outcome.ending, failure=outcome.failure, stale=int(not turn.live), steps=turn.steps
        )
        await self._services.db.write(ending, *statements)

    def _compose(
        self, turn: Turn, outcome: Outcome, preview: Preview, sides: list[Chat]
    ) -> tuple[str | None, list[Statement]]:
        chat, asked, profile = turn.record.chat, turn.asked, turn.profile
        wording, locale = self._settings.wording_in(chat), asked.sender.locale
        assistant = self._settings.config.assistant
        text = visible_reply(
            outcome, turn_id=turn.id, mode=profile.mode, live=turn.live, wording=wording, locale=locale
        )
        layout = Layout(
            turn.id, profile.mode != "chat", assistant.bubbles, preview=preview.stored, pauses=assistant.pauses
        ).answering(asked)
        if text and not turn.stopped:
            statements = self._send(turn, chat, text, layout)
            for number, side in enumerate(sides):
                elsewhere = replace(layout, id=f"{turn.id}s{number}s", reply_to=None, preview=None)
                statements += self._send(turn, side, text, elsewhere)
        else:
            previewed = text if text and turn.live and preview.shown else ""
            parcels = pack_opening(self._services.platforms[chat.platform].channel, previewed, layout, partial=True)
            statements = [outbox.add(chat, parcel, turn.id) for parcel in parcels]
        if text:
            facts = {"turn_id": turn.id, "mode": profile.mode, "persona": profile.persona}
            statements.append(
                transcript.append(turn.record.conversation, chat, turn.person, "assistant", text, **facts)
            )
        return text, statements

    def _send(self, turn: Turn, chat: Chat, text: str, layout: Layout) -> list[Statement]:
        caption = self._settings.wording.say("reply_in_file", turn.asked.sender.locale)
        parcels, file = pack_reply(self._services.platforms[chat.platform].channel, text, layout, caption)
        stored = [files.add(layout.id, turn.person, file)] if file else []
        return [*stored, *(outbox.add(chat, parcel, turn.id) for parcel in parcels)]


def _exchange(turn: Turn, outcome: Outcome, text: str | None) -> list[Message]:
    """What the model will remember. Text beside tool calls is in the one stored text, so it is not kept twice."""
    messages = turn.progress.messages or [{"role": "user", "content": opening_text(turn), "turn": turn.id}]
    exchange: list[Message] = []
    for message in messages:
        if "tool_calls" in message:
            exchange.append({"role": "assistant", "content": "", "tool_calls": message["tool_calls"]})
        elif outcome.failure in HARMFUL:
            exchange.append(message | {"content": clip(message["content"] or "", KEPT_OF_HARMFUL)})
            exchange[-1].pop("files", None)
        else:
            exchange.append(message)
    exchange.append({"role": "assistant", "content": text})
    return list(repaired(message for message in exchange if "internal" not in message))
