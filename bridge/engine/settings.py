"""The settings in force, and what they come to in one chat."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from bridge.common import secrets
from bridge.config.schema import DEFAULT, Config, PlaceTable
from bridge.config.values import Table
from bridge.config.wording import wording_of
from bridge.storage.chats import ChatRecord
from channels.messages import Chat
from turnreply import Wording

T = TypeVar("T", bound=Table)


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
        signs = {"/", *(spec.command_sign for spec in config.specs.values())}
        self._wordings = {sign: wording_of(config, sign) for sign in signs}
        self.wording, self.config = self._wordings["/"], config

    def find(self, kind: type[T]) -> T | None:
        """The table in force of a class that was given to `Registry.config`. None if the file lacks it."""
        if isinstance(self.config, kind):
            return self.config
        return next((table for table in vars(self.config).values() if isinstance(table, kind)), None)

    def of(self, kind: type[T]) -> T:
        """Like `find`, for a table that is always there: a plug-in's own, or a subclass of `Config` or `Limits`."""
        if (table := self.find(kind)) is None:
            raise LookupError(f"the config has no {kind.__name__} table")
        return table

    def command_sign(self, chat: Chat) -> str:
        return spec.command_sign if (spec := self.config.specs.get(chat.platform)) else "/"

    def wording_in(self, chat: Chat) -> Wording:
        """For sentences that name a command."""
        return self._wordings[self.command_sign(chat)]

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

    def _places(self, record: ChatRecord) -> Iterator[PlaceTable]:
        chat = record.chat
        for key in (chat.key, *(f"{chat.platform}:{name}" for name in record.ids)):
            if place := self.config.chats.get(key):
                yield place
        if platform := self.config.platforms.get(chat.platform):
            yield platform
