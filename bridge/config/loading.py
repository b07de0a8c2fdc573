"""Reads the config file and the environment, and turns every fault into a message that names its place."""

import functools
import logging
import os
import re
import stat
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from bridge.common import secrets
from bridge.common.errors import AdminError
from bridge.config.schema import Config
from bridge.config.values import Secret, suggestion
from bridge.config.wording import wording_of

log = logging.getLogger(__name__)

DEFAULT_PATH = Path("config.toml")
MOST_CHARACTERS = 1_000_000
PLAIN_WORDS = {
    "frozen_set_type": "expected a list, such as [1, 2]",
    "list_type": 'expected a list, such as ["a", "b"]',
    "model_type": "expected a table",
    "dict_type": "expected a table",
    "string_type": "expected text in quotes",
    "path_type": "expected a path in quotes",
    "int_type": "expected a whole number, without quotes",
    "float_type": "expected a number, without quotes",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
    "missing": "this key is required",
}
LONG_WORD = re.compile(r"[\w:.+=-]{20,}", re.ASCII)
# A token in the wrong place. The first kind is hidden everywhere; the second might be a name, so only in errors.
CERTAIN_TOKEN = re.compile(r"(sk|xox[a-z]|xapp)-.+|\d+:[\w-]{30,}|[\w-]{23,}\.[\w-]{6}\.[\w-]{25,}")
LIKELY_TOKEN = re.compile(r"\d[A-Za-z]|[a-z][A-Z]|[A-Za-z]{20}|^(sk|xox[a-z]|xapp)-")

SchemaFor = Callable[[Collection[str]], type[Config]]  # given the names of the tables


def read_config(path: Path | None, schema_for: SchemaFor, *, make_private: bool = True) -> Config:
    """With no path, `config.toml` is read if it is there."""
    file = path or DEFAULT_PATH
    text = _read(file) if path or os.path.lexists(file) else ""
    if text and make_private and is_exposed(file):
        _make_private(file)
    words = set(LONG_WORD.findall(text))
    secrets.remember(filter(CERTAIN_TOKEN.fullmatch, words))
    try:
        tables = _parse(text)
        return validate(schema_for(tables), tables, file.absolute().parent)
    except AdminError as error:
        message = str(error)
    for word in sorted(filter(LIKELY_TOKEN.search, words), key=len, reverse=True):
        message = message.replace(word, secrets.HIDDEN)
    raise AdminError("\n".join(f"{file}: {line}" for line in message.splitlines()))


def validate(schema: type[Config], tables: dict[str, Any], folder: Path) -> Config:
    tables = {"storage": {}} | deepcopy(tables)  # so that the default database lies beside the config
    sources = _add_environment(schema, tables)
    try:
        config = schema.model_validate(tables, context={"folder": folder})
        wording_of(config)
    except ValidationError as error:
        raise AdminError("\n".join(_explain(schema, problem, sources) for problem in error.errors())) from None
    except ValueError as error:
        raise AdminError(str(error)) from None
    return config


def variable_for(*place: str) -> str:
    return re.sub(r"\W", "_", "_".join(["chatbridge", *place])).upper()


def is_exposed(file: Path) -> bool:
    mode = file.stat().st_mode
    return os.name == "posix" and stat.S_ISREG(mode) and bool(mode & 0o077)


def _read(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise AdminError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise AdminError(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MOST_CHARACTERS:
        raise AdminError(f"{file}: a config holds at most {MOST_CHARACTERS:,} characters; is this the right file?")
    return text


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise AdminError(f"broken TOML: {error}{_advice(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise AdminError("broken TOML: a value is nested too deeply, or a number is too long") from None


def _advice(text: str, error: str) -> str:
    at = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
    key = re.match(r"\s*([a-z_]{1,32})\s*[=:]", line)
    if "overwrite" in error or "twice" in error:
        advice = "Each key and each table may appear only once."
    elif "\0" in line:
        advice = "Save the file as UTF-8."
    elif odd := next((character for character in line if not (character.isprintable() or character == "\t")), None):
        advice = f"That line has an invisible character, U+{ord(odd):04X}; type it afresh."
    else:
        advice = (
            'Write key = "text" with straight quotes, a Windows path in single ones, and true or false in lower case.'
        )
    return f"{f', in the key {key[1]}' if key else ''}. {advice}"


def _make_private(file: Path) -> None:
    try:
        file.chmod(file.stat().st_mode & 0o700)
    except OSError as error:
        _warn_once(f"Other users can read {file}, and it could not be made private: {error.strerror}")


@functools.cache
def _warn_once(text: str) -> None:
    log.warning("%s", text)


def _add_environment(schema: type[Config], tables: dict[str, Any]) -> dict[str, str]:
    """Returns the variable that each key came from."""
    sources = {}
    for place, key in _secret_places(schema, tables):
        if value := os.environ.get(variable := variable_for(*place, key), "").strip():
            table = tables
            for name in place:
                table = table.setdefault(name, {})
            if isinstance(table, dict):
                table[key], sources[".".join([*place, key])] = value, variable
    return sources


def _secret_places(schema: type[Config], tables: dict[str, Any]) -> Iterator[tuple[list[str], str]]:
    """A variable alone can switch a platform on, but not a table that needs other keys too."""
    for name in schema.model_fields:
        if name in tables or name in (*schema.specs, "network"):
            inner = tables.get(name) if _class_at(schema, [name]) is None else None
            for place in [[name, key] for key in inner] if isinstance(inner, dict) else [[name]]:
                yield from ((place, key) for key in secret_keys(_class_at(schema, place)))


def secret_keys(table: type[BaseModel] | None) -> list[str]:
    fields = table.model_fields if table else {}
    return [key for key, field in fields.items() if field.annotation in (SecretStr, SecretStr | None, Secret | None)]


def _explain(schema: type[Config], problem: ErrorDetails, sources: Mapping[str, str]) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    message = PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "unknown key" + _nearest_key(schema, place)
    elif place[:1] == ["notices"]:
        del place[2:]  # pydantic names each branch of the union
    if (key := ".".join(place)) in sources:
        key += f" (from {sources[key]})"
    return f"{key}: {message}" if key else message


def _nearest_key(schema: type[Config], place: Sequence[str]) -> str:
    def keys(place: Sequence[str]) -> list[str]:
        return list(table.model_fields) if (table := _class_at(schema, place)) else []

    *parents, key = place
    homes = [f"[{table}]" for table in schema.model_fields if key in keys([table])]
    nearest = suggestion(key.lower(), keys(parents), only_if_close=bool(homes))
    return nearest + (f" ({key} belongs under {' or '.join(homes)})" if homes else "")


def _class_at(schema: type[Config], place: Sequence[str]) -> type[BaseModel] | None:
    """None for a plain value, and for a table of tables such as [models]."""
    kind: Any = schema
    for name in place:
        kind = get_args(kind)[1] if get_origin(kind) is dict else kind.model_fields[name].annotation
        if type(None) in get_args(kind) or get_origin(kind) is list:
            kind = get_args(kind)[0]
    return kind if get_origin(kind) is None and issubclass(kind, BaseModel) else None
