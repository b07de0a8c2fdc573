"""The loop as a turn runs it: with history, checkpoints, compaction and a preview."""

import functools
import logging

from bridge.agent.compaction import compact
from bridge.agent.endpoint import Endpoint
from bridge.agent.failures import ModelError
from bridge.agent.messages import ToolCall, clip, estimate_tokens, without_calls
from bridge.agent.request import Wire, shown_images, to_wire
from bridge.agent.run import Run
from bridge.delivery.preview import Preview
from bridge.storage import files
from bridge.tools.toolbox import TurnTools
from bridge.turns.services import Services
from bridge.turns.turn import Turn
from channels.bubbles import escape
from turnreply import Failure, has_real_text, strip_reasoning

log = logging.getLogger(__name__)

COMPACT_AT = 0.8  # of the context window
KEEP = 0.25
SHORTEST_RESULT = 1000


class ChatRun(Run):
    def __init__(self, services: Services, turn: Turn, preview: Preview) -> None:
        limits, tools = services.settings.config.limits, TurnTools(services.toolbox, turn)
        super().__init__(
            services.models, turn.caller, "", turn.progress, tools, limits.tool_rounds, limits.tool_seconds
        )
        self._db, self._settings, self._turn, self._preview = services.db, services.settings, turn, preview
        self._approvals = services.approvals
        self._images: set[str] = set()  # those in the latest request
        self._blind = False
        self._plain = False  # the history goes without its tool calls
        preview.text = self._text_so_far

    async def context(self, endpoint: Endpoint) -> Wire:
        history = self._turn.memory.messages
        messages = [*(without_calls(history) if self._plain else history), *self.progress.messages]
        self._images = shown_images(messages) if endpoint.model.vision and not self._blind else set()
        return await to_wire(self.system, messages, functools.partial(files.load, self._db), self._images)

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
        memory = self._turn.memory
        history = estimate_tokens(memory.messages)
        fixed = estimate_tokens([{"role": "system", "content": self.system}, *self.progress.messages])
        if history + fixed > COMPACT_AT * window and history > 1.5 * KEEP * window:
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
            await self._db.write(memory.rewrite(without_calls(memory.messages)))

    def _remembers_calls(self) -> bool:
        return any("tool_calls" in message for message in self._turn.memory.messages)

    def _go_blind(self) -> None:
        self._blind = True
        attached = self.progress.messages[0].get("files", [])
        for file in [file for file in attached if file["image"]]:
            self.progress.remarks.append(self._say("file_no_vision", name=escape(file["name"][:80])))
            attached.remove(file)  # or it would spoil later requests, and hide the pictures in those

    async def _shrink(self) -> bool:
        history = estimate_tokens(self._turn.memory.messages)
        if await self._compact(history // 3):
            return True
        results = [
            m for m in self.progress.messages if m["role"] == "tool" and len(m["content"] or "") > SHORTEST_RESULT
        ]
        for message in results:
            message["content"] = clip(text := message["content"] or "", len(text) // 2)
        return bool(results) or await self._compact(0)

    async def _compact(self, keep_tokens: int) -> bool:
        memory = self._turn.memory
        waited = memory.compacting.locked()
        async with memory.compacting:
            if waited:
                return True  # another turn has just done it
            history = memory.messages
            if not (compacted := await compact(self.models, self.caller, history, keep_tokens)):
                return False
            dropped, summary = compacted
            if memory.messages[:dropped] == history[:dropped]:
                await self._db.write(memory.rewrite([summary, *memory.messages[dropped:]]))
            return True

    def _text_so_far(self) -> str:
        text = strip_reasoning(self.response.text, partial=True)
        parts = [*self.progress.remarks, *self.asides, *([text] if has_real_text(text) else [])]
        if calls := self.progress.open_calls:
            names = ", ".join(dict.fromkeys(escape(call["function"]["name"]) for call in calls))
            parts.append(self._say("using_tools", tools=names))
        return "\n\n".join(parts)

    def _say(self, key: str, **fields: str) -> str:
        return self._settings.wording.say(key, self._turn.asked.sender.locale, **fields)
