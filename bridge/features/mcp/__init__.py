"""The tools of MCP servers. The SDK is slow to import, so it comes only with `session`, in a thread, or `login`."""

from collections.abc import Awaitable, Iterator

from bridge.api import AdminError, Bot, Registry, Settings, SettingsSubcommand
from bridge.features.mcp import cli
from bridge.features.mcp.config import McpServer, McpServers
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
    registry.checks.append(_checks)


def _checks(settings: Settings) -> Iterator[tuple[str, Awaitable[list[Finding]]]]:
    return ((f"mcp.{name}", _check(name, server)) for name, server in settings.of(McpServers).mcp.items())


async def _check(name: str, server: McpServer) -> list[Finding]:
    from bridge.features.mcp.link import LoginNeeded, probe

    try:
        listing = await probe(name, server)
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
