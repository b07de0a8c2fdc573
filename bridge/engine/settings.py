"""The settings in force, and what they come to in one chat."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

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

    def __init__(self, config: Config, file: Path | None = None) -> None:
        self.file = file  # that the command line has named
        self._watchers: set[asyncio.Event] = set()
        self.adopt(config)

    def adopt(self, config: Config) -> None:
        secrets.remember(config.secrets())
        signs = {"/", *(spec.command_sign for spec in config.specs.values())}
        self._wordings = {sign: wording_of(config, sign) for sign in signs}
        self.wording, self.config = self._wordings["/"], config
        tables = (table for table in (*vars(config).values(), config) if isinstance(table, Table))
        self._tables: dict[type, Any] = {kind: table for table in tables for kind in type(table).__mro__}
        for watcher in self._watchers:
            watcher.set()

    async def until(self, holds: Callable[[], object]) -> None:
        """Returns once the config is as `holds` wants it, which an edit may bring about. It costs nothing meanwhile."""
        self._watchers.add(edited := asyncio.Event())
        try:
            while not holds():
                await edited.wait()
                edited.clear()
        finally:
            self._watchers.remove(edited)

    def find(self, kind: type[T]) -> T | None:
        """The table in force of a class that was given to `Registry.config`. None if the file lacks it."""
        return self._tables.get(kind)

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

    def profile(self, record: ChatRecord, *, admin: bool) -> Profile:
        """What a command chose wins over the config, for as long as its chooser could choose it again."""
        by_admin = admin or not record.private  # in a group nobody else can choose
        name = self._persona(record, by_admin)
        persona, base = self.config.all_personas[name], self.config.assistant
        model = record.model if record.model and record.model in self.models_for(record, admin=by_admin) else None
        return Profile(
            persona=name,
            instructions=persona.instructions or base.instructions,
            model=model or persona.model or base.model or DEFAULT,
            mode=record.mode or persona.mode or base.mode or "chat",
            tools=base.tools if persona.tools is None else persona.tools,
        )

    def personas_for(self, record: ChatRecord, *, admin: bool) -> list[str]:
        """Those that a person may switch to."""
        own = self._own_persona(record)
        return [name for name, persona in self.config.all_personas.items() if admin or persona.public or name == own]

    def models_for(self, record: ChatRecord, *, admin: bool) -> list[str]:
        """Those that a person may switch to. A persona's model is open only together with it, or in its own place."""
        config, personas = self.config, (self._own_persona(record), self._persona(record, admin))
        own = [config.all_personas[name].model or config.assistant.model or DEFAULT for name in personas]
        return [name for name, model in config.all_models.items() if admin or model.public or name in own]

    def _persona(self, record: ChatRecord, admin: bool) -> str:
        if record.persona and record.persona in self.personas_for(record, admin=admin):
            return record.persona
        return self._own_persona(record)

    def _own_persona(self, record: ChatRecord) -> str:
        return next((place.persona for place in self._places(record) if place.persona), DEFAULT)

    def _places(self, record: ChatRecord) -> Iterator[PlaceTable]:
        chat = record.chat
        for key in (chat.key, *(f"{chat.platform}:{name}" for name in record.ids)):
            if place := self.config.chats.get(key):
                yield place
        if platform := self.config.platforms.get(chat.platform):
            yield platform
