"""The options and subcommands that platforms and features add."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from bridge.app.network import follow_config
from bridge.app.plugins import load_config, load_features
from bridge.cli.maintenance import open_tables
from bridge.common.errors import AdminError
from bridge.engine.hooks.registry import SettingsSubcommand
from bridge.engine.settings import Settings
from channels.built_in import SPECS


def extend(asked: Namespace, add: Callable[[str, str, str], ArgumentParser], own: dict[str, ArgumentParser]) -> None:
    if asked.command == "init":
        for name in (spec.name for spec in SPECS if spec.keys):
            own["init"].add_argument(
                f"--{name}-api-url", metavar="URL", help=f"another API server than {name.title()}'s"
            )
        return
    subcommands = load_features(()).registry.subcommands
    if all(subcommand.name != asked.command for subcommand in subcommands):
        subcommands = load_features(load_config(asked.config).plugins).registry.subcommands
    for subcommand in subcommands:
        if subcommand.name in own:
            raise AdminError(f"A plug-in's subcommand {subcommand.name} exists already.")
        parser = add(subcommand.name, "extending:run", subcommand.about)
        parser.set_defaults(subcommand=subcommand)
        subcommand.add_arguments(parser)


async def run(settings: Settings, arguments: Namespace) -> None:
    if isinstance(arguments.subcommand, SettingsSubcommand):
        follow_config(settings.config)
        await arguments.subcommand.run(settings, arguments)
        return
    async with open_tables(settings) as db:
        await arguments.subcommand.run(db, arguments)
