"""The tools of MCP servers. The SDK is slow to import, so it comes only with `session`, in a thread, or `login`."""

import asyncio
import contextlib
from collections.abc import Awaitable, Iterator
from typing import Any

from bridge.api import AdminError, Bot, Registry, Settings, SettingsSubcommand
from bridge.features.mcp import cli
from bridge.features.mcp.config import McpServer, McpServers
from bridge.features.mcp.listing import Listing, model_name, prefix_of
from channels.checks import Finding, failed, ok, warning


def setup(registry: Registry) -> None:
    def start(bot: Bot) -> None:
        for name, server in bot.settings.of(McpServers).mcp.items():
            from bridge.features.mcp.catalogue import Catalogue
            from bridge.features.mcp.link import Link

            link = Link(name, server, bot.db)
            catalogue = Catalogue(link, bot.settings)
            registry.jobs.append(link.keep_up)
            registry.tool_sources.append(catalogue.offered)
            registry.tool_finders.append(catalogue.find)

    registry.config.append(McpServers)
    registry.on_start.append(start)
    registry.subcommands.append(SettingsSubcommand("mcp", cli.ABOUT, cli.run, cli.add_arguments))
    trial = _Trial()
    registry.checks.append(trial.checks)
    registry.tool_definitions.append(trial.definitions)


class _Trial:
    """For `doctor`, which connects to each server once."""

    def __init__(self) -> None:
        self._listings: dict[str, asyncio.Task[Listing]] = {}

    def checks(self, settings: Settings) -> Iterator[tuple[str, Awaitable[list[Finding]]]]:
        for name, server in settings.of(McpServers).mcp.items():
            yield f"mcp.{name}", _check(name, server, self._listing(name, server))

    async def definitions(self, settings: Settings) -> list[tuple[str, str, dict[str, Any]]]:
        found = []
        for name, server in settings.of(McpServers).mcp.items():
            with contextlib.suppress(AdminError):
                tools = (await self._listing(name, server)).tools
                found += [(model_name(prefix_of(name), tool.name), tool.description, tool.schema) for tool in tools]
        return found

    async def _listing(self, name: str, server: McpServer) -> Listing:
        from bridge.features.mcp.link import probe

        if name not in self._listings:
            self._listings[name] = asyncio.create_task(probe(name, server))
        return await asyncio.shield(self._listings[name])


async def _check(name: str, server: McpServer, listed: Awaitable[Listing]) -> list[Finding]:
    from bridge.features.mcp.link import LoginNeeded

    try:
        listing = await listed
    except LoginNeeded as error:
        return [failed("It needs a login.", f"Run: {error.command}")]
    except AdminError as error:
        keys = "url and headers" if server.url else "command, args and env"
        return [failed(f"It did not connect: {error}", f"Check {keys} under [mcp.{name}].")]
    findings = [ok(f"It is connected. Tools: {len(listing.tools)}.")]
    if listing.need_tasks:
        findings.append(warning(listing.left_out, "See whether the server can run them as ordinary calls."))
    if unknown := sorted(server.tools.keys() - listing.names):
        problem = f"The config has rules for tools that it lacks: {', '.join(unknown)}."
        findings.append(failed(problem, f"Use its own names: {', '.join(listing.names)}."))
    return findings
