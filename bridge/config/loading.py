"""Reads the config file and the environment, and turns every fault into a message that names its place."""

import logging
import os
import re
import stat
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bridge.config.schema import PLATFORMS, Config
from bridge.config.values import suggestion
from bridge.errors import AdminError

log = logging.getLogger(__name__)

DEFAULT_PATH = Path("config.toml")
SECRET_KEYS = {
    "model": ["api_key"],
    "voice": ["api_key"],
    "storage": ["url"],
    "web": ["token"],
    "telegram": ["token"],
    "discord": ["token"],
    "slack": ["bot_token", "app_token"],
}
PLAIN_WORDS = {
    "frozen_set_type": "expected a list, such as [1, 2]",
    "list_type": 'expected a list, such as ["a", "b"]',
    "model_type": "expected a table",
    "dict_type": "expected a table",
    "string_type": "expected text in quotes",
}


def load_config(path: Path | None) -> Config:
    """With no path, `config.toml` is read if it is there."""
    file = path or DEFAULT_PATH
    tables = _read(file) if path or file.exists() else {}
    tables.setdefault("storage", {})  # so that the default database lies beside the config
    _add_environment(tables)
    try:
        return Config.model_validate(tables, context={"folder": file.absolute().parent})
    except ValidationError as error:
        raise AdminError("\n".join(f"{file}: {_explain(problem)}" for problem in error.errors())) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise AdminError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise AdminError(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise AdminError(f"{file}: broken TOML: {error}{_key_at(file, error)}") from None
    _make_private(file)
    return tables


def _key_at(file: Path, error: tomllib.TOMLDecodeError) -> str:
    lines = file.read_text("utf-8-sig").split("\n")
    at = re.search(r"at line (\d+)", str(error))
    key = re.match(r"\s*([a-z_]{1,24})\s*=", lines[int(at[1]) - 1 if at else -1])
    return f", in the key {key[1]}. Text goes in straight quotes; a Windows path in single ones." if key else ""


def _make_private(file: Path) -> None:
    status = file.stat()
    if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
        try:
            file.chmod(status.st_mode & 0o700)
        except OSError as error:
            log.warning("Other users can read %s, and it could not be made private: %s", file, error.strerror)


def _add_environment(tables: dict[str, Any]) -> None:
    for place, key in _secret_places(tables):
        variable = re.sub(r"\W", "_", "_".join(["chatbridge", *place, key])).upper()
        if value := os.environ.get(variable):
            table = tables
            for name in place:
                table = table.setdefault(name, {})
            if isinstance(table, dict):
                table[key] = value


def _secret_places(tables: dict[str, Any]) -> Iterator[tuple[list[str], str]]:
    for name, keys in SECRET_KEYS.items():
        if name in tables or name in (*PLATFORMS, "web"):
            yield from (([name], key) for key in keys)
    if isinstance(models := tables.get("models"), dict):
        yield from ((["models", name], "api_key") for name in models)


def _explain(problem: ErrorDetails) -> str:
    place = [str(part) for part in problem["loc"] if isinstance(part, str)]
    message = PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "unknown key" + _nearest_key(place)
        if len(place[-1]) > 24:
            place[-1] = "(a long name)"  # perhaps a token pasted in the wrong place
    return f"{'.'.join(place)}: {message}" if place else message


def _nearest_key(place: Sequence[str]) -> str:
    *parents, key = place
    valid = _keys(parents)
    homes = [f"[{table}]" for table in Config.model_fields if key in _keys([table])]
    return suggestion(key, valid) + (f" ({key} belongs under {' or '.join(homes)})" if homes else "")


def _keys(place: Sequence[str]) -> list[str]:
    kind: Any = Config
    for name in place:
        kind = get_args(kind)[1] if get_origin(kind) is dict else kind.model_fields[name].annotation
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(kind.model_fields) if get_origin(kind) is None and issubclass(kind, BaseModel) else []
