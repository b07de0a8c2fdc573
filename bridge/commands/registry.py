"""What a command is, and how one is recognised."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bridge.config.settings import Settings, command_sign
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Statement
from bridge.storage.inbox import Request
from channels.contract import CommandInfo
from channels.messages import Chat

if TYPE_CHECKING:
    from bridge.turns.conversation import Conversation

SYNTAX = re.compile(r"\s*([/!])([a-z_]+)(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)
ALIASES = {"start": "help"}  # Telegram sends /start when a chat is opened


@dataclass
class Call:
    db: Database
    settings: Settings
    conversation: "Conversation"
    request: Request
    record: ChatRecord
    argument: str
    changes: list[Statement] = field(default_factory=list)  # committed together with the reply
    notified: list[Chat] = field(default_factory=list)  # other chats that `changes` send something to

    @property
    def admin(self) -> bool:
        return self.request.admin

    @property
    def may_change_shared(self) -> bool:
        return self.record.private or self.admin

    def say(self, key: str, **fields: object) -> str:
        return self.settings.wording_in(self.record.chat).say(key, self.request.event.sender.locale, **fields)


@dataclass(frozen=True)
class Command:
    """Its description is the phrase `about_NAME`. After a crash it may run again, if its changes were not committed."""

    name: str
    run: Callable[[Call], Awaitable[str | None]]  # returns the reply, in Markdown
    takes_arguments: bool = False


class Commands:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._commands = {"help": Command("help", self._help)}

    def add(self, *commands: Command) -> None:
        self._commands |= {command.name: command for command in commands}

    def parse(self, text: str) -> tuple[Command, str] | None:
        if not (match := SYNTAX.fullmatch(text)):
            return None
        name, argument = match[2].lower(), (match[3] or "").strip()
        if not (command := self._commands.get(ALIASES.get(name, name))):
            return None
        is_prose = match[1] == "!" and argument and not command.takes_arguments  # "!new idea" must wipe nothing
        return None if is_prose else (command, argument)

    def menu(self) -> list[CommandInfo]:
        say = self._settings.wording.say
        return [CommandInfo(c.name, say(f"about_{c.name}", None), c.takes_arguments) for c in self._commands.values()]

    async def _help(self, call: Call) -> str:
        lines = "\n".join(
            f"- {command_sign(call.record.chat)}{name}: {call.say(f'about_{name}')}" for name in self._commands
        )
        return call.say("help", commands=lines)
