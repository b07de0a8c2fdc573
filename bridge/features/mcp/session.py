"""One connection to an MCP server through the SDK, with its results and errors put in the engine's terms."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from bridge.api import AdminError, ToolError, ToolInterrupted
from bridge.features.mcp.config import McpServer
from bridge.features.mcp.link import NotSent
from bridge.features.mcp.listing import Listed
from bridge.features.mcp.transports import AccessRefused, BadStatus, ErrorOutput, over_http, over_stdio
from channels.backoff import Backoff

MOST_PAGES = 100
MOST_TOOLS = 500
NEVER_ARRIVED = (httpx2.ConnectError, httpx2.ConnectTimeout, AccessRefused)


class Session:
    _client: Client

    def __init__(self, name: str, server: McpServer, *, negotiate: bool) -> None:
        self.lost: str | None = None  # why it is of no more use
        self.doubtful = asyncio.Event()  # the tools may have changed, or the server may be gone
        self._server, self._mode = server, "auto" if negotiate else "legacy"
        self._errors = ErrorOutput(name, lambda: self.lose("it has stopped"))

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        transport = over_http(self._server) if self._server.url else over_stdio(self._server, self._errors)
        # A result that breaks its schema is still the result of a call that has taken effect.
        client = Client(transport, mode=self._mode, message_handler=self._hear, cache=None, validate_tool_results=False)
        async with client as self._client, asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._listen_for_changes())
            yield
            listening.cancel()

    def lose(self, reason: str) -> None:
        self.lost = self.lost or reason
        self.doubtful.set()

    async def list_tools(self) -> list[Listed]:
        if self.lost:
            raise AdminError(self.lost)
        if not self._client.server_capabilities.tools:
            return []
        listed: list[Listed] = []
        cursor = None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            listed += map(_listed, page.tools)
            if len(listed) > MOST_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return listed
        raise AdminError(f"it lists more than {MOST_TOOLS} tools, or more than {MOST_PAGES} pages of them")

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        try:
            json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:  # the SDK would drop the whole connection over it
            raise ToolError("the arguments hold a broken character, or a number that JSON does not allow.") from None
        try:
            result = await self._client.call_tool(tool, arguments)
        except asyncio.CancelledError:
            self.doubtful.set()
            raise
        except Exception as error:
            raise self._translated(error) from None
        if result.is_error:
            raise ToolError(_text_of(result) or "the tool failed.")
        return _text_of(result)

    def explain(self, error: BaseException) -> str:
        """For the admin. An HTTP library's own words are left out, as they can quote a header or the URL."""
        error = _innermost(error)
        match error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error:
            case TimeoutError() | httpx2.TimeoutException():
                reason = "it did not answer in time"
            case BadStatus() as status:
                reason = str(status)
            case httpx2.ConnectError() as failure:
                reason = f"cannot connect to its url: {failure}"
            case httpx2.HTTPError() as failure:
                reason = f"the connection failed ({type(failure).__name__})"
            case ConnectionClosedError():
                reason = "the connection was closed" if self._server.url else "it has stopped"
            case MCPError() as refusal:
                reason = f"it answered: {refusal}"
            case AdminError() | OSError() as failure:
                reason = str(failure)
            case other:
                reason = f"it does not speak MCP as expected ({type(other).__name__})"
        return f"{reason}. Its last output: {self._errors.tail}" if self._errors.tail else reason

    def _translated(self, error: Exception) -> Exception:
        if isinstance(error, SessionNotFoundError) or isinstance(error.__cause__, NEVER_ARRIVED):
            self.lose(self.explain(error))
            return NotSent()
        self.doubtful.set()
        if isinstance(error, ConnectionClosedError):
            if not self._server.url:  # over HTTP, one request can fail while the others carry on
                self.lose("it has stopped")
            return ToolInterrupted("the connection to the tool's server was lost.")
        if isinstance(error, MCPError) and error.code != types.PARSE_ERROR:
            return ToolError(error.message)
        return ToolInterrupted("the tool's answer could not be read.")

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.doubtful.set()

    async def _listen_for_changes(self) -> None:
        """Older servers announce changes unasked, to `_hear`. Newer ones tell only a client that subscribes."""
        tools, backoff = self._client.server_capabilities.tools, Backoff(1, 300)
        with contextlib.suppress(ListenNotSupportedError, MCPError):
            while tools and tools.list_changed:
                with contextlib.suppress(SubscriptionLost, ConnectionClosedError):
                    async with self._client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self.doubtful.set()
                await backoff.wait()
                self.doubtful.set()


def is_refusal(error: BaseException) -> bool:
    return isinstance(error := _innermost(error), MCPError) and not isinstance(error, ConnectionClosedError)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _listed(tool: types.Tool) -> Listed:
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    return Listed(tool.name, tool.description or tool.title or "", tool.input_schema, read_only)


def _text_of(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[Link to {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource():
            return f"[The file {block.resource.uri}, which neither you nor the person can see here.]"
        case _:
            return f"[Content of type {block.mime_type}, which neither you nor the person can see here.]"
