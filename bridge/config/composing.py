"""Makes one schema of the engine's keys and those that platforms and features add."""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import create_model

from bridge.config.schema import Config, Limits, PlatformTable, defaults
from bridge.config.values import Table
from channels.spec import PlatformSpec

T = TypeVar("T", bound=Table)


@cache  # a reloaded config compares equal to the old one only if their classes are the same
def compose(
    specs: tuple[PlatformSpec[Any], ...],
    tables: tuple[tuple[str, type[Table]], ...],
    phrases: tuple[Path, ...],
    plugins: tuple[str, ...],
) -> type[Config]:
    """A subclass of `Config`, `Limits` or `PlatformTable` extends that. Any other table goes under its given name."""

    def extending(base: type[T]) -> tuple[type[T], ...]:
        return *(table for _, table in tables if issubclass(table, base)), base

    limits = _limits(extending(Limits))
    own = dict.fromkeys(plugins, Table)
    own |= {name: table for name, table in tables if not issubclass(table, Config | Limits | PlatformTable)}
    for spec in specs:
        if spec.keys:
            of_feature = [table] if (table := own.get(spec.name, Table)) is not Table else []
            own[spec.name] = _platform(spec, (*of_feature, *extending(PlatformTable), spec.keys))
    fields: dict[str, Any] = {name: (table | None, None) for name, table in own.items()}
    schema: type[Config] = create_model("Config", __base__=extending(Config), limits=(limits, defaults()), **fields)
    schema.specs, schema.phrases, schema.plugins = {spec.name: spec for spec in specs}, phrases, plugins
    return schema


# These two are the same class whichever plug-ins are loaded, so that an edit which names another still reloads.


@cache
def _limits(bases: tuple[type[Limits], ...]) -> type[Limits]:
    return create_model("Limits", __base__=bases)


@cache
def _platform(spec: PlatformSpec[Any], bases: tuple[Any, ...]) -> type[Table]:
    table: type[PlatformTable] = create_model(spec.name, __base__=bases)
    table.id_pattern = spec.id_pattern
    table.fixed += tuple(bases[-1].model_fields)
    return table
