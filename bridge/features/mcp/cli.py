"""`chatbridge mcp`."""

from argparse import ArgumentParser, Namespace

from bridge.api import AdminError, Settings
from bridge.features.mcp.config import McpServers

ABOUT = "Log in to an MCP server that uses OAuth, or out of it. Safe while the bot runs."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["login", "logout"])
    parser.add_argument("name", help="the server, as in [mcp.NAME]")
    parser.add_argument("--scope", action="append", default=[], help="also ask for this scope; may be repeated")


async def run(settings: Settings, arguments: Namespace) -> None:
    name, servers = arguments.name, settings.of(McpServers).mcp
    if not (server := servers.get(name)):
        raise AdminError(f"The config has no [mcp.{name}]. Its servers: {', '.join(servers) or 'none'}.")
    if not server.url:
        raise AdminError(f"{name} is a program, which takes its secrets from env. Only a url has a login.")
    if arguments.action == "login" and not server.may_use_oauth:
        raise AdminError(
            f"{name} is reached with its headers. To log in, remove them, or add oauth = {{}} beside them."
        )
    from bridge.features.mcp.login import log_in, log_out

    await (log_in(name, server, arguments.scope) if arguments.action == "login" else log_out(name, server))
