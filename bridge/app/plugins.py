"""Loads the built-in features, and the plug-ins that a config names, and reads the config with all their keys."""

import contextlib
import importlib
import inspect
import re
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from bridge.common.errors import AdminError
from bridge.config.composing import compose
from bridge.config.loading import read_config, validate
from bridge.config.schema import Config, Limits, PlatformTable
from bridge.config.values import Table
from bridge.config.wording import read_phrases
from bridge.engine.hooks.bot import Bot
from bridge.engine.hooks.registry import Check, Registry
from bridge.engine.settings import Settings
from bridge.features import BUILT_IN
from bridge.storage.migrating import numbered
from channels.built_in import SPECS
from channels.checks import Finding, failed
from channels.contract import Channel
from channels.spec import PlatformSpec

FEATURES, PLATFORMS = "chatbridge.features", "chatbridge.platforms"  # groups of entry points


@dataclass
class Loaded:
    registry: Registry = field(default_factory=Registry)
    specs: list[PlatformSpec[Any]] = field(default_factory=lambda: list(SPECS))
    tables: list[tuple[str, type[Table]]] = field(default_factory=list)  # each with its feature's name

    def add(self, name: str, setup: Callable[[Registry], object]) -> None:
        registry = self.registry
        tables, starts, checks = len(registry.config), len(registry.on_start), len(registry.checks)
        _plain(setup)(registry)
        if sum(not issubclass(table, Config | Limits | PlatformTable) for table in registry.config[tables:]) > 1:
            raise ValueError(f"it adds two tables to the config, and only one can be [{name}]")
        self.tables += [(name, table) for table in registry.config[tables:]]
        registry.on_start[starts:] = [
            _named_start(name, _plain(start), registry) for start in registry.on_start[starts:]
        ]
        registry.checks[checks:] = [_named_check(name, check) for check in registry.checks[checks:]]

    def schema(self, plugins: tuple[str, ...] = ()) -> type[Config]:
        phrases = (*self.registry.phrases, *(spec.phrases for spec in self.specs if spec.phrases))
        return compose(tuple(self.specs), tuple(self.tables), phrases, plugins)


def load_config(path: Path | None, *, make_private: bool = True) -> Config:
    return read_config(path, schema_for, make_private=make_private)


def validated(tables: dict[str, Any], folder: Path) -> Config:
    return validate(schema_for(tables), tables, folder)


def schema_for(tables: Collection[str]) -> type[Config]:
    """A table that has an installed plug-in's name is what loads it."""
    schema = load_features(()).schema()
    if unknown := [name for name in tables if name not in schema.model_fields]:
        plugins = tuple(name for name in unknown if name in installed(FEATURES) | installed(PLATFORMS))
        loaded = load_features(plugins)
        with loading("], [".join(plugins)):
            return loaded.schema(plugins)
    return schema


def installed(group: str) -> set[str]:
    return entry_points(group=group).names


def load_features(plugins: Collection[str]) -> Loaded:
    loaded = Loaded()
    for name in BUILT_IN:
        loaded.add(name, importlib.import_module(f"bridge.features.{name}").setup)
    for name in plugins:
        with loading(name):
            for point in entry_points(group=PLATFORMS, name=name):
                loaded.specs.append(spec := point.load())
                if not (spec.name == name and spec.keys and spec.make_channel):
                    raise ValueError(f"its PlatformSpec needs the name {name}, keys and make_channel")
            for point in entry_points(group=FEATURES, name=name):
                loaded.add(name, point.load())
            _check(loaded.registry)
    return loaded


def platform_channel(config: Config, name: str) -> Channel:
    make = config.specs[name].make_channel
    assert make  # `load_features` has seen to that
    with loading(name):
        return make(config.platforms[name])


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise AdminError(f"[{name}] could not be loaded: {type(error).__name__}: {error}") from error


def _plain(function: Callable[[Any], object]) -> Callable[[Any], object]:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{function.__name__} cannot be async; a job can")
    return function


def _named_start(name: str, start: Callable[[Bot], object], registry: Registry) -> Callable[[Bot], None]:
    def named_start(bot: Bot) -> None:
        with loading(name):
            start(bot)
            _check_tools(registry)

    return named_start


def _named_check(name: str, check: Check) -> Check:
    async def broken(error: Exception) -> list[Finding]:
        return [failed(f"Its checks could not be listed: {type(error).__name__}: {error}", "")]

    def named_check(settings: Settings) -> list[tuple[str, Awaitable[list[Finding]]]]:
        try:
            return list(check(settings))
        except Exception as error:
            return [(name, broken(error))]

    return named_check


def _check(registry: Registry) -> None:
    """Faults that would otherwise show only in every turn, or in every menu."""
    phrases = {key: texts for file in registry.phrases for key, texts in read_phrases(file).items()}
    if lacking := [key for key, texts in phrases.items() if "en" not in texts]:
        raise ValueError(f"the phrase {lacking[0]} has no text under en")
    if lacking := [each.name for each in registry.commands if not (each.about or f"about_{each.name}" in phrases)]:
        raise ValueError(f"the command {lacking[0]} needs `about`, or the phrase about_{lacking[0]}")
    for folder in registry.migrations.values():
        for dialect in ("sqlite", "postgres"):
            numbered(folder, dialect)
    _check_tools(registry)


def _check_tools(registry: Registry) -> None:
    names = [tool.name for tool in registry.tools]
    if bad := [name for name in names if names.count(name) > 1 or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)]:
        raise ValueError(f"the tool {bad[0]} exists already, or its name is not 1 to 64 of A-Z, a-z, 0-9, _ and -")
