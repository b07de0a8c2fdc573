"""Keeps one MCP server connected, and its list of tools fresh."""

import asyncio
import contextlib
import hashlib
import importlib
import logging
import shlex
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from bridge.api import AdminError, Bot, Database, ToolError, ToolResult, storable
from bridge.features.mcp import store
from bridge.features.mcp.config import McpServer
from bridge.features.mcp.listing import Listed, Listing
from channels.backoff import Backoff, at_most

if TYPE_CHECKING:
    from bridge.features.mcp.session import Session

log = logging.getLogger(__name__)

HEAD_START = 1.0  # for the platforms to connect, before the SDK's import competes with them
START_SECONDS = 90.0  # npx and uvx may have to download the server first
ANSWER_SECONDS = 30.0
RELIST_SECONDS = 300.0
LONGEST_RETRY = 60.0
REST_SECONDS = 0.2  # between listings, however often a server announces a change


class NotSent(Exception):
    """The server never received the call, so it may be made again."""


class LoginNeeded(AdminError):
    def __init__(self, name: str, scopes: Sequence[str] = ()) -> None:
        self.command = shlex.join(["chatbridge", "mcp", "login", name, *(f"--scope={scope}" for scope in scopes)])
        super().__init__(f"it needs a login. Run: {self.command}")


async def probe(name: str, server: McpServer) -> Listing:
    """Raises `AdminError` with a reason that holds no secret."""
    async with _connected(name, server) as (_, listing):
        return listing


@contextlib.asynccontextmanager
async def _connected(name: str, server: McpServer) -> AsyncIterator[tuple["Session", Listing]]:
    await asyncio.to_thread(importlib.import_module, "bridge.features.mcp.session")
    from bridge.features.mcp.session import Session, is_refusal

    # Programs built on early SDKs crash when asked which protocol they speak, so they get the older greeting first.
    session = Session(name, server, negotiate=bool(server.url))
    try:
        async with asyncio.timeout(START_SECONDS) as limit, contextlib.AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(session.open())
            except Exception as error:
                if server.url or not is_refusal(error):
                    raise
                session = Session(name, server, negotiate=True)
                await stack.enter_async_context(session.open())
            listing = await session.list_tools()
            limit.reschedule(None)
            yield session, listing
    except Exception as error:
        if (task := asyncio.current_task()) and task.cancelling():  # a task group hides a cancellation behind an error
            raise asyncio.CancelledError from None
        raise session.failure(error) from None


class Link:
    def __init__(self, name: str, server: McpServer, db: Database) -> None:
        self.name, self._server, self._db = name, server, db
        self.listing: Listing | None = None  # the latest, which may be from an earlier run
        self._identity = hashlib.sha256(repr((server.command, server.args, server.url)).encode()).hexdigest()
        self._stored = TypeAdapter[Listing | list[Listed]](Listing | list[Listed])  # earlier versions stored a list
        self._session: Session | None = None
        self._trouble: str | None = None
        self._wanted = asyncio.Event()  # a call is waiting, so the next attempt is made at once
        self._attempted = asyncio.Event()
        self._calls = 0

    async def keep_up(self, _: Bot) -> None:
        if stored := await store.load(self._db, self.name, self._identity):
            with contextlib.suppress(ValueError):  # a damaged list is replaced by the next one
                found = self._stored.validate_json(stored)
                self.listing = Listing(found) if isinstance(found, list) else found
        await at_most(HEAD_START, self._wanted.wait())
        backoff = Backoff(longest=LONGEST_RETRY)
        while True:
            began = time.monotonic()
            await self._attempt()
            if time.monotonic() - began > START_SECONDS:
                backoff.reset()
            await at_most(backoff.delay(), self._wanted.wait())

    async def settle(self, patience: float | None) -> None:
        """Wait until the server is connected, or an attempt to connect has failed."""
        if not self._live:
            self._wanted.set()
            await at_most(patience, self._attempted.wait())

    def require_connection(self) -> "Session":
        if not (session := self._live):
            raise ToolError(f"{self.name} is not available now, so nothing was run.")
        return session

    async def call(
        self, tool: str, arguments: dict[str, Any], patience: float, on_progress: Callable[[], None]
    ) -> ToolResult:
        with contextlib.suppress(NotSent):  # a server that has restarted is found out by the first call to it
            return await self._call_once(tool, arguments, patience, on_progress)
        try:
            return await self._call_once(tool, arguments, patience / 2, on_progress)
        except NotSent:
            raise ToolError(f"{self.name} did not take the call, so nothing was run.") from None

    @property
    def _live(self) -> "Session | None":
        return self._session if self._session and not self._session.lost else None

    async def _call_once(
        self, tool: str, arguments: dict[str, Any], patience: float, on_progress: Callable[[], None]
    ) -> ToolResult:
        await self.settle(patience)
        self._calls += 1
        try:
            return await self.require_connection().call(tool, arguments, on_progress)
        finally:
            self._calls -= 1

    async def _attempt(self) -> None:
        try:
            async with _connected(self.name, self._server) as (session, listing):
                self._adopt(listing)
                log.info("MCP server %s is connected, with %d tools", self.name, len(listing.tools))
                self._session, self._trouble = session, None
                self._release_callers()
                await self._follow(session)
        except AdminError as error:
            if self._trouble != str(error):
                log.warning("MCP server %s is down, and will be tried again: %s", self.name, error)
            self._trouble = str(error)
            if not self._session:
                self._release_callers()
        finally:
            self._session = None

    def _release_callers(self) -> None:
        self._wanted.clear()
        self._attempted.set()
        self._attempted = asyncio.Event()

    async def _follow(self, session: "Session") -> None:
        """Listing the tools doubles as the check that a server still answers. Ends only by raising."""
        try:
            while True:
                await at_most(RELIST_SECONDS, session.doubtful.wait())
                session.doubtful.clear()
                try:
                    async with asyncio.timeout(ANSWER_SECONDS):
                        self._adopt(await session.list_tools())
                except TimeoutError:
                    if not self._calls:  # a server that does one thing at a time may just be busy
                        raise
                await asyncio.sleep(REST_SECONDS)
        finally:
            session.lose("the connection was closed")

    def _adopt(self, listing: Listing) -> None:
        if listing == self.listing and self._session:
            return
        for unknown in self._server.tools.keys() - listing.names:
            log.warning("[mcp.%s] has rules for %s, but the server has no tool of that name.", self.name, unknown)
        if listing.need_tasks:
            log.warning("MCP server %s: %s", self.name, listing.left_out)
        if listing != self.listing:
            self.listing = listing
            text = storable(self._stored.dump_json(listing).decode())
            self._db.write(store.save(self.name, self._identity, text))
