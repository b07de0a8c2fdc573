"""Mends the points on which providers refuse a tool's valid JSON Schema."""

import functools
from typing import Any

from msgspec.json import decode, encode

_COMBINING = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_COMBINING, "not", "enum", "$schema", "$id")
_NAMING = ("properties", "patternProperties", "$defs", "definitions")  # their values map names to schemas
_NESTING = ("items", "prefixItems", "additionalProperties", *_COMBINING)


def accepted_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """An object with properties at the top, and `items` in every array. It allows at least what `schema` does."""
    try:
        return _accepted(encode(schema))
    except (ValueError, TypeError, AttributeError):  # it is no schema, and the provider may refuse this one tool
        return schema


@functools.lru_cache(maxsize=512)
def _accepted(source: bytes) -> dict[str, Any]:
    schema = decode(source)
    properties = dict(schema.get("properties") or {})
    branches = [branch for key in _COMBINING for branch in schema.get(key) or () if isinstance(branch, dict)]
    for name, meanings in _properties_of(branches, schema).items():
        properties.setdefault(name, meanings[0] if len(meanings) == 1 else {"anyOf": meanings})
    top = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    top |= {"type": "object", "properties": properties}
    _give_items(top)
    return top


def _properties_of(branches: list[dict[str, Any]], root: dict[str, Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for branch in branches:
        match str(branch.get("$ref")).split("/"):
            case ["#", section, name]:
                branch = root.get(section, {}).get(name) or {}
        for name, meaning in (branch.get("properties") or {}).items():
            if meaning not in found.setdefault(name, []):
                found[name].append(meaning)
    return found


def _give_items(schema: Any) -> None:
    if isinstance(schema, list):
        for inner in schema:
            _give_items(inner)
    elif isinstance(schema, dict):
        if "array" in (kind if isinstance(kind := schema.get("type"), list) else [kind]):
            schema.setdefault("items", {})
        for key, inner in schema.items():
            if key in _NESTING:
                _give_items(inner)
            elif key in _NAMING and isinstance(inner, dict):
                _give_items(list(inner.values()))
