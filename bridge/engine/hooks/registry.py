"""What features add. A feature is a function `setup(registry)` that adds to these lists, and does nothing else."""

from argparse import ArgumentParser, Namespace
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from zoneinfo import ZoneInfo

import msgspec

from bridge.config.values import Table
from bridge.engine.delivery.courier import Prepare
from bridge.engine.hooks.bot import Bot
from bridge.engine.hooks.context import Briefing, Command, Context, Tool, TurnContext, TurnEnd
from bridge.engine.hooks.panels import Panel
from bridge.engine.hooks.verdicts import Overrun, Refused
from bridge.engine.settings import Settings
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Query, Statement
from bridge.storage.tables import ENGINE_TABLES, StoredTable
from channels.checks import Finding
from channels.messages import Chat, Incoming, Reaction

if TYPE_CHECKING:
    from aiohttp import web

Check = Callable[[Settings], Iterable[tuple[str, Awaitable[list[Finding]]]]]

Definition = tuple[str, str, dict[str, Any]]  # a tool's name, description and JSON schema


class Router(Protocol):
    """Joins group chats into one conversation, whose replies go to all of them."""

    def conversation(self, record: ChatRecord) -> str | None:
        """None for a chat that it does not join."""

    def has_assistant(self, record: ChatRecord) -> bool: ...

    def carries_bot(self, record: ChatRecord, event: Incoming) -> bool:
        """Whether a bot's message goes to `carry` too. The assistant never reads it."""

    async def other_chats(self, record: ChatRecord, conversation: str, asked: str = "") -> list[Chat]:
        """Where else an answer goes, given the id of the message that it answers."""

    async def carry(self, context: Context) -> tuple[Incoming, list[Statement]]:
        """For what an admitted person says: the event as the assistant is to read it, and what to commit with it."""


@dataclass(frozen=True)
class Route:
    """A handler on the web server, behind its token. It gets the path's fields, and returns JSON or None for 404."""

    method: str
    path: str
    handle: Callable[[Bot, dict[str, str]], Awaitable[Any]]
    missing: str = "There is no such thing."


@dataclass(frozen=True)
class OpenRoute:
    """A handler for every method that anyone can reach, so it checks a secret of its own. It needs no web pages."""

    path: str
    handle: Callable[[Bot, "web.Request"], Awaitable["web.StreamResponse"]]
    is_used: Callable[[Settings], bool]  # until one is, no port is opened for them


@dataclass(frozen=True)
class Subcommand:
    """Of `chatbridge`. It gets the database, and may run beside the bot."""

    name: str
    about: str
    run: Callable[[Database, Namespace], Awaitable[None]]
    add_arguments: Callable[[ArgumentParser], object] = lambda _: None


@dataclass(frozen=True)
class SettingsSubcommand:
    """A subcommand that gets the settings, with their proxy in force, and opens no database."""

    name: str
    about: str
    run: Callable[[Settings, Namespace], Awaitable[None]]
    add_arguments: Callable[[ArgumentParser], object] = lambda _: None


@dataclass(frozen=True)
class Offer:
    """A question of `chatbridge init`, whose answer goes under `key` in the feature's table. It can be skipped."""

    table: str
    key: str
    question: str
    choices: Mapping[str, Sequence[str]]  # each with the further keys to ask for
    check: Callable[[Settings], Awaitable[list[Finding]]]


class Registry(msgspec.Struct):
    """`setup` runs several times, and before the config is read. Costly work goes in `on_start`."""

    config: list[type[Table]] = []
    phrases: list[Path] = []  # TOML files
    migrations: dict[str, Path] = {}  # a folder of NN_name.sql, by feature
    tables: list[StoredTable] = []

    tools: list[Tool] = []
    commands: list[Command] = []
    jobs: list[Callable[[Bot], Awaitable[object]]] = []  # each runs again if it fails
    routes: list[Route] = []
    open_routes: list[OpenRoute] = []
    subcommands: list[Subcommand | SettingsSubcommand] = []
    offers: list[Offer] = []
    # For `doctor`: subjects, each with its check.
    checks: list[Check] = []
    # Also for `doctor`, which starts no feature: the tools that a source or `on_start` would add.
    tool_definitions: list[Callable[[Settings], Awaitable[Iterable[Definition]]]] = []
    # Given a period's dates, keys for the dashboard's figures: "charts", or the table of "models".
    reports: list[tuple[str, Callable[[Database, Sequence[str]], Awaitable[dict[str, Any]]]]] = []
    # Given those dates, selects each `person` with their `name`, `tokens` and `money`.
    spenders: Callable[[Sequence[str]], Statement] | None = None
    overview_panels: list[Callable[[Bot], Awaitable[Panel]]] = []
    # For a person's page on the dashboard, given their accounts.
    person_panels: list[Callable[[Bot, Sequence[str]], Awaitable[Panel]]] = []

    # Once the database is open and before any work. It may still add tools, jobs and hooks.
    on_start: list[Callable[[Bot], None]] = []
    # When the terminal's input has ended. The bot runs on until it returns, so that work in hand can finish.
    on_end_of_input: list[Callable[[Bot], Awaitable[None]]] = []
    # Tools that change. Sources are asked before each model call, so they are quick. Finders go first, and may wait.
    tool_sources: list[Callable[[TurnContext], Iterable[Tool]]] = []
    tool_finders: list[Callable[[str], Awaitable[Tool | None]]] = []
    # Background on the person who is being answered. It reaches only their own turns, and is not stored.
    prompt_sections: list[Callable[[TurnContext], Query[str]]] = []
    # Asked, for an account, when a message arrives and again before its turn.
    quotas: list[Callable[[Settings, str], Query[Overrun | None]]] = []
    # Also when a turn resumes. It returns paragraphs that open the reply, however the turn ends.
    before_turn: list[Callable[[TurnContext], Awaitable[list[str]]]] = []
    # Once for each turn, given the bytes that there is room for. If one fails, so does the turn.
    briefings: list[Callable[[TurnContext, int], Awaitable[Briefing | None]]] = []
    in_commit: list[Callable[[TurnContext, TurnEnd], Iterable[Statement]]] = []
    after_commit: list[Callable[[TurnContext, TurnEnd], None]] = []
    # Given a conversation and a chat: a command, edit or deletion there is done, or a turn has asked for approval.
    on_change: list[Callable[[str, Chat], None]] = []
    # For a private message from someone who is not admitted, one at a time until its refusal is committed.
    on_stranger: list[Callable[[Context], Awaitable[Refused | None]]] = []
    # Whether one of those would answer in that private chat, so that a stranger's invitation to it is taken up.
    meets_strangers: list[Callable[[Settings, Chat], bool]] = []
    # For what an admitted person says in a group but not to the bot, and for their edits there: given the
    # conversation too, it returns what to commit with the event.
    on_overheard: list[Callable[[Context, str], Sequence[Statement]]] = []
    # It returns what to commit together with a person's new time zone.
    on_zone: list[Callable[[Context, ZoneInfo], Awaitable[Sequence[Statement]]]] = []
    # For people who have been dismissed, as by a ban: it returns what withdraws the feature's unsent work for them.
    on_dismissal: list[Callable[[Database, Sequence[str]], Awaitable[Sequence[Statement]]]] = []
    # For a message that the bot posted on people's behalf, given its chat and id: each of them, with their name.
    author_finders: list[Callable[[Database, Chat, str], Awaitable[dict[str, str]]]] = []
    # For a reaction in one of the config's `joined_chats`, whoever made it: it returns what to commit.
    on_reaction: list[Callable[[Reaction], Awaitable[Sequence[Statement]]]] = []
    routers: list[Router] = []
    preparers: dict[str, Prepare] = {}  # by kind of parcel

    @property
    def all_tables(self) -> list[StoredTable]:
        return [*self.tables, *ENGINE_TABLES]

    def conversation_of(self, record: ChatRecord) -> str:
        return next(filter(None, (router.conversation(record) for router in self.routers)), record.conversation)
