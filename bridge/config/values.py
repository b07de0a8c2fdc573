"""Kinds of value that the config's tables share. Their errors never repeat the value, which may be a secret."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, hide_input_in_errors=True, defer_build=True
    )


def suggestion(name: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(valid), n=1, cutoff=0)
    return f"; the nearest valid name is {nearest[0]}" if nearest else ""


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _id_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected a URL that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("expected a URL without a user name or password")
    return url.rstrip("/")


def _one_word(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value()
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise ValueError("expected the key alone: one word of ASCII letters, digits and signs")
    return secret


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone such as Europe/Madrid or UTC") from None
    return name


def beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path.cwd()
    return folder / path.expanduser()


Id = Annotated[str, BeforeValidator(_id_as_text), Field(min_length=1)]
Url = Annotated[str, AfterValidator(_http_url)]
Secret = Annotated[SecretStr, BeforeValidator(_trimmed)]
Key = Annotated[Secret, AfterValidator(_one_word)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
LocalPath = Annotated[Path, AfterValidator(beside_config)]
Count = Annotated[int, Field(gt=0, strict=True)]
Quota = Annotated[int, Field(ge=0, strict=True)]  # 0 lifts it
Seconds = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
NO_SECRET = SecretStr("")
