"""The settings in force, and what they come to in one chat."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from bridge import secrets
from bridge.config.schema import DEFAULT, Config, Place
from bridge.storage.chats import ChatRecord
from channels.messages import Chat
from turnreply import NOTICES, Wording

COMMAND_START = re.compile(r"(?<![A-Za-z0-9`/}])/(?=[a-z{])")


@dataclass(frozen=True, slots=True)
class Profile:
    """Who the assistant is in one chat."""

    persona: str
    instructions: str | None
    model: str
    mode: str
    tools: list[str] | None  # name patterns; None offers all


class Settings:
    """Read `config` at the moment of use: `adopt` may replace it."""

    def __init__(self, config: Config) -> None:
        self.adopt(config)

    def adopt(self, config: Config) -> None:
        secrets.remember(config.secrets())
        self._wordings = {sign: wording_of(config, sign) for sign in "/!"}
        self.wording, self.config = self._wordings["/"], config

    def wording_in(self, chat: Chat) -> Wording:
        """For sentences that name a command."""
        return self._wordings[command_sign(chat)]

    def respond(self, record: ChatRecord) -> str:
        return next((place.respond for place in self._places(record) if place.respond), "addressed")

    def profile(self, record: ChatRecord) -> Profile:
        """What a command chose wins over the config, for as long as the config still defines it."""
        config = self.config
        choices = (record.persona, *(place.persona for place in self._places(record)))
        name = next((choice for choice in choices if choice and choice in config.all_personas), DEFAULT)
        persona, base = config.all_personas[name], config.assistant
        model = record.model if record.model in config.all_models else None
        return Profile(
            persona=name,
            instructions=persona.instructions or base.instructions,
            model=model or persona.model or base.model or DEFAULT,
            mode=record.mode or persona.mode or base.mode or "chat",
            tools=base.tools if persona.tools is None else persona.tools,
        )

    def _places(self, record: ChatRecord) -> Iterator[Place]:
        chat = record.chat
        for key in (chat.key, *(f"{chat.platform}:{name}" for name in record.ids)):
            if place := self.config.chats.get(key):
                yield place
        if platform := self.config.platforms.get(chat.platform):
            yield platform


def command_sign(chat: Chat) -> str:
    """Slack keeps any message that starts with a slash to itself."""
    return "!" if chat.platform == "slack" else "/"


def wording_of(config: Config, sign: str = "/") -> Wording:
    try:
        return Wording(_signed_phrases(sign), config.assistant.language, config.notices)
    except ValueError as error:
        raise ValueError(f"notices: {error}") from None


@cache
def _signed_phrases(sign: str) -> dict[str, dict[str, str]]:
    return {
        key: {language: COMMAND_START.sub(sign, text) for language, text in texts.items()}
        for key, texts in {**NOTICES, **_phrases()}.items()
    }


@cache
def _phrases() -> dict[str, dict[str, str]]:
    phrases: dict[str, dict[str, str]] = {}
    for file in files("bridge").joinpath("phrases").iterdir():
        phrases |= tomllib.loads(file.read_text("utf-8"))
    return phrases
