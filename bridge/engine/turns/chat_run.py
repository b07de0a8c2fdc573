"""The loop as a turn runs it: with history, checkpoints, compaction and a preview."""

import functools
import logging
from dataclasses import replace

from bridge.engine.agent.compaction import compact
from bridge.engine.agent.run import Run
from bridge.engine.agent.tools import Toolbox
from bridge.engine.delivery.preview import Preview
from bridge.engine.hooks.context import TurnContext
from bridge.engine.turns.discretion import Discretion
from bridge.engine.turns.services import Services
from bridge.engine.turns.turn import Turn
from bridge.llm.endpoint import Endpoint
from bridge.llm.failures import ModelError
from bridge.llm.messages import (
    ToolCall,
    ToolResult,
    clip,
    estimate_tokens,
    user,
    without_calls,
)
from bridge.llm.request import ModelRequest, shown_images
from bridge.storage import files
from channels.bubbles import escape
from turnreply import Failure, has_real_text, strip_reasoning

log = logging.getLogger(__name__)

COMPACT_AT = 0.8  # of the context window
KEEP = 0.25
SHORTEST_RESULT = 1000


class ChatRun(Run):
    def __init__(self, services: Services, turn: Turn, context: TurnContext, preview: Preview) -> None:
        limits, tools = services.settings.config.limits, Toolbox(services.registry, context, turn.profile.tools)
        super().__init__(
            services.models, turn.caller, "", turn.progress, tools, limits.tool_rounds, limits.tool_seconds
        )
        self._db, self._settings, self._turn, self._preview = services.db, services.settings, turn, preview
        self._approvals = services.approvals
        self._discretion = Discretion(services, turn)
        self._images: set[str] = set()  # those in the latest request
        self._blind = False
        self._plain = False  # the history goes without its tool calls
        preview.text = self._text_so_far

    async def request(self, endpoint: Endpoint) -> ModelRequest:
        earlier = self._discretion.for_request(self._turn.history.messages)
        messages = [*(without_calls(earlier) if self._plain else earlier), *self.progress.messages]
        self._images = shown_images(messages) if endpoint.model.vision and not self._blind else set()
        load = functools.partial(files.load, self._db)
        return replace(await super().request(endpoint), messages=messages, images=self._images, load=load)

    async def checkpoint(self, *, advanced: bool = False) -> None:
        if advanced:
            self._turn.crashes = 0
        await self._db.write(self._turn.checkpoint())

    async def obtain_approval(self, calls: list[ToolCall]) -> bool:
        await self._preview.pause()
        answered = await self._approvals.obtain(self._turn, calls)
        self._preview.start()
        return answered

    def changed(self) -> None:
        self._preview.changed()
        if self.response.has_calls and not (self.progress.partial_tool_use or self.response.finish):
            self.progress.partial_tool_use = self.response.partial_tool_use
            self._db.write(self._turn.checkpoint())

    async def ask(self) -> None:
        window = self.models.first(self.caller.model).context_tokens
        history = self._turn.history
        size = estimate_tokens(history.messages)
        fixed = estimate_tokens([user(self.system), *self.progress.messages])
        if size + fixed > COMPACT_AT * window and size > 1.5 * KEEP * window:
            await self._compact(int(KEEP * window))
        while True:
            try:
                await super().ask()
                break
            except ModelError as error:
                if error.failure is Failure.REJECTED and self._images:
                    self._go_blind()
                elif error.failure is Failure.REJECTED and not self._plain and self._remembers_calls():
                    self._plain = True  # one provider may refuse another's calls, and would on every later turn
                elif error.failure is not Failure.OVERFLOW:
                    raise
                elif not await self._shrink():
                    log.error(
                        "The request cannot be made to fit model %s: the system prompt, the tools, the summary and the"
                        " message together exceed its window. Shorten the prompt or use a larger model.",
                        self.caller.model,
                    )
                    raise
        if self._plain:
            self._plain = False
            await self._db.write(*history.rewrite(without_calls(history.messages)))

    def _remembers_calls(self) -> bool:
        return any(message.calls for message in self._turn.history.messages)

    def _go_blind(self) -> None:
        self._blind = True
        asked = self.progress.messages[0]
        pictures = [file for file in asked.files if file.image]
        self.progress.remarks += [self._say("file_no_vision", name=escape(file.name[:80])) for file in pictures]
        # Or they would spoil later requests, and hide the pictures in those.
        self.progress.messages[0] = replace(asked, parts=tuple(part for part in asked.parts if part not in pictures))

    async def _shrink(self) -> bool:
        size = estimate_tokens(self._turn.history.messages)
        if await self._compact(size // 3):
            return True
        messages, shortened = self.progress.messages, False
        for index, message in enumerate(messages):
            if (
                message.call_id
                and isinstance(result := message.parts[0], ToolResult)
                and len(result.text) > SHORTEST_RESULT
            ):
                messages[index] = replace(
                    message, parts=(replace(result, text=clip(result.text, len(result.text) // 2)),)
                )
                shortened = True
        return shortened or await self._compact(0)

    async def _compact(self, keep_tokens: int) -> bool:
        history = self._turn.history
        waited = history.compacting.locked()
        async with history.compacting:
            if waited:
                return True  # another turn has just done it
            earlier = history.messages
            if not (
                compacted := await compact(self.models, self.caller, earlier, keep_tokens, self._discretion.for_summary)
            ):
                return False
            dropped, summary = compacted
            if history.messages[:dropped] == earlier[:dropped]:
                await self._db.write(*history.rewrite([summary, *history.messages[dropped:]]))
            return True

    def _text_so_far(self) -> str:
        text = strip_reasoning(self.response.text, partial=True)
        parts = [*self.progress.remarks, *self.asides, *([text] if has_real_text(text) else [])]
        if calls := self.progress.open_calls:
            names = ", ".join(dict.fromkeys(escape(call.name) for call in calls))
            parts.append(self._say("using_tools", tools=names))
        return "\n\n".join(parts)

    def _say(self, key: str, **fields: str) -> str:
        return self._settings.wording.say(key, self._turn.asked.sender.locale, **fields)
