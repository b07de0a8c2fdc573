"""Every command of the bot, and how one is recognised."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

from bridge.common.errors import AdminError
from bridge.engine.hooks.context import Command, CommandCall
from bridge.engine.settings import Settings
from bridge.engine.turns.conversation import Conversation
from bridge.storage import forgetting, inbox
from bridge.storage.inbox import Request
from bridge.storage.minutes import Lane
from bridge.storage.states import InboxState
from channels.contract import CommandInfo

SYNTAX = re.compile(r"\s*([/!])([a-z_]+)(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)
ALIASES = {"start": "help"}  # apps send /start when a chat is opened


@dataclass(frozen=True)
class ConversationCall(CommandCall):
    """What the engine's own commands get."""

    conversation: Conversation
    request: Request
    must_scrub: Callable[[], None]  # what has been deleted is then cleared off the disk

    @property
    def may_change_shared(self) -> bool:
        return self.record.private or self.admin

    def ask(self, text: str) -> None:
        arrival = inbox.Arrival(replace(self.event, text=text, markdown=None), "", f"asked {self.request.id}")
        self.changes.append(inbox.add(arrival, InboxState.WAITING, self.conversation.id, self.person, admin=self.admin))
        self.conversation.look_again()

    async def forget(self) -> None:
        await self.conversation.halt(self.conversation.live, stale=True)
        await self.db.write(*self.conversation.history.rewrite([]))
        await forgetting.forget(self.db, self.conversation.id, self.record.chat)
        self.must_scrub()


@dataclass(frozen=True)
class OwnCommand:
    name: str
    run: Callable[[ConversationCall], Awaitable[str | None]]
    about: str = ""
    takes_arguments: bool = False
    lane: Lane = Lane.COMMAND


class Commands:
    def __init__(self, settings: Settings, own: Iterable[OwnCommand], of_features: Iterable[Command]) -> None:
        self._settings = settings
        self._commands = {command.name: command for command in (OwnCommand("help", self._help), *own)}
        for each in of_features:
            if each.name in self._commands or not re.fullmatch("[a-z_]{1,32}", each.name):
                raise AdminError(f"A plug-in's command /{each.name} exists already, or is not 1 to 32 of a-z and _.")
            lane = Lane.MESSAGE if each.starts_turn else Lane.COMMAND
            self._commands[each.name] = OwnCommand(each.name, each.run, each.about, each.takes_arguments, lane)

    def parse(self, text: str) -> tuple[OwnCommand, str] | None:
        if not (match := SYNTAX.fullmatch(text)):
            return None
        name, argument = match[2].lower(), (match[3] or "").strip()
        if not (command := self._commands.get(ALIASES.get(name, name))):
            return None
        is_prose = match[1] == "!" and argument and not command.takes_arguments  # "!new idea" must wipe nothing
        return None if is_prose else (command, argument)

    def menu(self) -> list[CommandInfo]:
        say = self._settings.wording.say
        return [
            CommandInfo(c.name, c.about or say(f"about_{c.name}", None), c.takes_arguments)
            for c in self._commands.values()
        ]

    async def _help(self, call: ConversationCall) -> str:
        sign = self._settings.command_sign(call.record.chat)
        lines = [f"- {sign}{c.name}: {c.about or call.say(f'about_{c.name}')}" for c in self._commands.values()]
        return call.say("help", commands="\n".join(lines))
