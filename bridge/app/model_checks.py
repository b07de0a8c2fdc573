"""Tries a model as a conversation would, and `[voice]` as a recording would."""

import asyncio
import contextlib
import io
import wave
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bridge.app.checks import SLOW
from bridge.app.rehearsal import LOCKER_TOOL, Rehearsal
from bridge.app.running import http_session, transcriber
from bridge.common.errors import AdminError
from bridge.config.schema import DEFAULT, Config, Voice
from bridge.engine.hooks.registry import Registry
from bridge.engine.settings import Settings
from bridge.engine.turns.prompt import CHAT_STYLE, DEFAULT_INSTRUCTIONS
from bridge.llm import prices
from bridge.llm.cuts import LEAST_FULL
from bridge.llm.embedded import open_endpoint
from bridge.llm.endpoint import Endpoint
from bridge.llm.failures import Culprit, ModelError
from bridge.llm.listing import served_window
from bridge.llm.messages import AnyPart, Message, Role, Text, user
from bridge.llm.models import SMALL_WINDOW, Models
from bridge.llm.providers import is_hosted
from bridge.llm.request import ToolSpec
from bridge.media.speech import NoSpeech, SpeechError
from channels.checks import Finding, failed, ok, warning
from turnreply import Ending, Failure, Outcome

LOCAL_SECONDS = 600  # a model that runs here may have to be downloaded
RETRY_SECONDS = 1  # enough to tell a lasting error from a passing one
LONG_TOKENS = 5000  # more than the 4,096 that local servers have by default
FILLER = [user("This line is here to fill the chat up. " * 50), Message(Role.ASSISTANT, (Text("Noted."),))]
FILLER_TOKENS = 500  # at least, since it has as many words
REMEDIES = {
    Failure.CREDENTIALS: "Check api_key and the account's credit, name, and base_url (most end in /v1)",
    Failure.RATE_LIMITED: "Wait and try again, or raise the provider's limit for the api_key",
    Failure.UNAVAILABLE: "See that the server is running, and check base_url",
    Failure.OVERFLOW: "Even a short chat is too long. Raise the model's limit, or offer fewer tools, or change name",
}
REQUEST_PATHS = ("/chat/completions", "/responses", "/messages")


async def offered_tools(settings: Settings, registry: Registry, seconds: float) -> list[ToolSpec]:
    """All that some persona could be offered."""
    config, specs = settings.config, [ToolSpec(tool.name, tool.description, tool.parameters) for tool in registry.tools]
    asked = (asyncio.wait_for(source(settings), seconds) for source in registry.tool_definitions)
    for found in await asyncio.gather(*asked, return_exceptions=True):
        if not isinstance(found, BaseException):  # else the feature's own check says what is wrong
            specs += map(ToolSpec._make, found)
    patterns: list[str] = []
    for persona in config.all_personas.values():
        own = config.assistant.tools if persona.tools is None else persona.tools
        patterns += ["*"] if own is None else own
    return [spec for spec in specs if any(fnmatchcase(spec.name, pattern) for pattern in patterns)]


async def check_model(config: Config, label: str, tools: Sequence[ToolSpec], seconds: float) -> list[Finding]:
    """Each turn has `seconds`."""
    model = config.all_models[label]
    await asyncio.to_thread(prices.look_up, [model])
    limits = config.limits.model_copy(update={"retry_seconds": RETRY_SECONDS})
    async with contextlib.AsyncExitStack() as stack:
        try:
            endpoint = await asyncio.wait_for(open_endpoint(label, model, stack), max(seconds, LOCAL_SECONDS))
        except AdminError as error:
            return [failed("The embedded model did not start.", str(error))]
        models = Models(lambda: limits, await stack.enter_async_context(http_session()), {label: endpoint})
        system = f"{config.assistant.instructions or DEFAULT_INSTRUCTIONS}\n{CHAT_STYLE}"
        tools = [*tools, LOCKER_TOOL] if tools and endpoint.takes_tools else []
        patience = max(seconds, LOCAL_SECONDS) if endpoint.embedded else seconds
        return await _Examination(Rehearsal(models, label, system, tools), endpoint, patience).run(len(tools) - 1)


class _Examination:
    def __init__(self, chat: Rehearsal, endpoint: Endpoint, seconds: float) -> None:
        self._chat, self._endpoint, self._seconds = chat, endpoint, seconds
        self._table = "[model]" if endpoint.label == DEFAULT else f"[models.{endpoint.label}]"
        self._findings: list[Finding] = []
        self._answers = False
        self._told: set[str] = set()  # subjects of advice

    async def run(self, real_tools: int) -> list[Finding]:
        if await self._greeting():
            if goes_on := real_tools <= 0 or await self._tool_round(real_tools):
                if await self._turn("A second turn", "Thank you. Now reply with the one word: ready"):
                    self._findings.append(ok("A second turn worked."))
                if self._endpoint.model.vision:
                    await self._picture()
            await self._window(may_send=goes_on)
        if steps := [step for step in self._chat.caller.steps if "tokens_in" in step]:
            read, written, cost = (sum(step[key] for step in steps) for key in ("tokens_in", "tokens_out", "cost"))
            price = f", which cost about {cost:.4f}" if cost else ""
            self._findings.append(ok(f"These checks used {read:,} tokens in and {written:,} out{price}."))
        return self._findings

    async def _greeting(self) -> bool:
        """Without the tools, whose definitions a model on a CPU may need minutes to read."""
        chat = self._chat
        tools, chat.tools = chat.tools, None
        self._answers = bool(await self._turn("The first turn", "Reply with the one word: ready"))
        chat.tools = tools
        if tools and tools.offered():
            chat.history.clear()  # or a small model goes on answering in one word
        if self._answers:
            self._findings.append(ok(f"The {'embedded ' * self._endpoint.embedded}model answered."))
        return self._answers

    async def _tool_round(self, real_tools: int) -> bool:
        question = f"Use the {LOCKER_TOOL.name} tool to look up the code of the blue locker."
        if not (outcome := await self._turn("A tool round", question)):
            return False
        if outcome.ending is not Ending.ANSWERED:
            return True
        if LOCKER_TOOL.name in outcome.tools_done:
            self._findings.append(ok(f"A tool round worked. Tools offered: {real_tools}."))
        elif not self._was_advised(Culprit.TOOLS, Culprit.BAD_CALL):
            remedy = f"Reminders, memory and other tools may not work. Choose an abler model, under {self._table}."
            self._findings.append(warning("The model did not call the tool that it was told to.", remedy))
        return True

    async def _picture(self) -> None:
        chat, earlier = self._chat, list(self._chat.history)
        outcome = await self._turn(
            "A picture", "Which number does this picture show? Answer in digits.", chat.picture()
        )
        chat.history = earlier
        if not outcome or self._was_advised(Culprit.PICTURE, Culprit.BYTES):
            return
        if chat.number in outcome.answer:
            self._findings.append(ok("It read a picture."))
        else:
            remedy = f"Its server may drop pictures. If the model cannot see, set vision = false under {self._table}."
            self._findings.append(warning("It took a picture, but did not say what is in it.", remedy))

    async def _window(self, *, may_send: bool) -> None:
        """The large providers refuse what is too long, so only other servers are asked, or else tried."""
        endpoint, expected = self._endpoint, self._endpoint.context_tokens
        if endpoint.embedded or is_hosted(endpoint.model.base_url or "") or self._was_advised("window"):
            return
        if window := await served_window(self._chat.models.http, endpoint.model, self._seconds):
            if window < expected:
                self._warn_of_window("The window", window)
            else:
                self._findings.append(ok(f"Its server reads {window:,} tokens at once. The bot uses {expected:,}."))
        elif may_send and expected > 1.5 * LONG_TOKENS:
            await self._long_chat()

    async def _long_chat(self) -> None:
        self._chat.history += FILLER * (LONG_TOKENS // FILLER_TOKENS)
        before = len(self._findings)
        if await self._turn("A long chat", "Reply with the one word: ready"):
            if LEAST_FULL <= (read := self._chat.caller.steps[-1].get("tokens_in", 0)) < LONG_TOKENS:
                self._warn_of_window("A long chat", read)  # a slight cut, which a turn sees only as it grows
            else:
                self._findings.append(ok(f"A chat of about {LONG_TOKENS:,} tokens showed no sign of being cut."))
        elif self._was_advised("window"):  # which a real turn gets past, with a summary
            self._findings[before:] = [finding for finding in self._findings[before:] if not finding.is_failure]
        else:
            self._findings[-1] = warning(self._findings[-1].text, self._findings[-1].remedy)

    def _warn_of_window(self, title: str, window: int) -> None:
        advice = SMALL_WINDOW.format(window=window, expected=self._endpoint.context_tokens)
        self._findings.append(self._as_warning(title, advice))

    async def _turn(self, title: str, text: str, *more: AnyPart) -> Outcome | None:
        """Reports what had to be left out, and then any failure, in which case it returns None."""
        chat, outcome = self._chat, None
        first_step = len(chat.caller.steps)
        with contextlib.suppress(TimeoutError):
            outcome = await asyncio.wait_for(chat.turn(text, *more), self._seconds)
        results = (step["result"].partition(": ") for step in chat.caller.steps[first_step:])
        refusal = next((f" The server said: {said}" for _, _, said in results if said.startswith("HTTP")), "")
        prefix = f"model {self._endpoint.label} "
        for subject, advice in chat.models.advice.items():
            if (subject := subject.removeprefix(prefix)) not in self._told:
                self._told.add(subject)
                self._findings.append(self._as_warning(title, advice.removeprefix(prefix), refusal))
        if not outcome and self._answers:
            remedy = "The model is slow. To finish this check, give --seconds a larger number."
            self._findings.append(warning(f"{title} did not end within {self._seconds:g} s.", remedy))
        elif not outcome:
            self._findings.append(failed(f"No answer within {self._seconds:g} s.", SLOW))
        elif chat.error:
            self._findings.append(failed(f"{title} failed: {chat.error}", self._remedy(chat.error)))
        elif outcome.ending in (Ending.OUT_OF_ROUNDS, Ending.LOOP_GUARD):
            remedy = f"Choose an abler model, or set tools = false, under {self._table}."
            self._findings.append(warning(f"{title}: the model kept calling tools, and gave no answer.", remedy))
            return outcome
        elif outcome.ending is not Ending.ANSWERED:
            why = "the provider's content filter stopped it" if outcome.failure else "the model answered with no text"
            self._findings.append(failed(f"{title} failed: {why}.", f"Check name and parameters, under {self._table}."))
        else:
            return outcome
        return None

    def _as_warning(self, title: str, advice: str, refusal: str = "") -> Finding:
        """Advice for a running bot's admins is a sentence on what happened, and perhaps more on what to do."""
        problem, _, remedy = advice.partition(". ")
        remedy = remedy or "The bot gets by without it. Check api and parameters."
        return warning(
            f"{title}: the model {problem.rstrip('.')}.{refusal}", f"{remedy} Its keys are under {self._table}."
        )

    def _was_advised(self, *kinds: str) -> bool:
        return any(subject.partition(" ")[0] in kinds for subject in self._told)

    def _remedy(self, error: ModelError) -> str:
        base_url = (self._endpoint.model.base_url or "").partition("?")[0]
        remedy = REMEDIES.get(error.failure, "Check name and parameters, and whether another api suits it")
        if path := next(filter(base_url.endswith, REQUEST_PATHS), None):
            remedy = f"Remove {path} from the end of base_url"
        elif error.timed_out:
            return "See that the server is running. If it is only slow, raise first_token_seconds under [limits]."
        return f"{remedy}, under {self._table}."


async def check_voice(voice: Voice) -> list[Finding]:
    """With a second of silence, so the words are not judged."""
    with wave.open(recording := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(32_000))
    async with http_session() as http:
        listener = transcriber(voice, http)
        assert listener
        try:
            with contextlib.suppress(NoSpeech):
                await listener.transcribe("silence.wav", recording.getvalue())
        except SpeechError as error:
            keys = "local" if voice.local else "base_url (most end in /v1), name and api_key"
            return [failed(str(error), f"Check {keys} under [voice].")]
    return [ok("A recording of one second was taken.")]
