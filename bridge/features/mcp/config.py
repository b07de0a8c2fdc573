"""[mcp.NAME]."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, SecretStr, model_validator

from bridge.api import AdminError, Config, LocalPath, Seconds, Secret, Table, Url

VARIABLE = re.compile(r"\$\{(\w+)\}")
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|passphrase|auth(?!or(?!iz))|credential|cookie|(\b|_)(pat|pass)\b")
TOKEN_SHAPE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}", re.ASCII)
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


class ToolRules(Table):
    """What a tool leaves unset, it takes from its server."""

    approve: Literal["writes", "always", "never"] | None = None
    admins_only: bool | None = None
    seconds: Seconds | None = None


class OAuth(Table):
    """Without a `client_id`, the bot registers itself."""

    scopes: list[str] | None = None
    client_id: str | None = None
    client_secret: Secret | None = None
    issuer: str | None = None  # not a `Url`, which drops a last slash: issuers are compared exactly
    redirect_uri: str = "http://127.0.0.1:8766/callback"

    @model_validator(mode="after")
    def _has_whole_client(self) -> Self:
        if self.model_fields_set - {"scopes"} and not (self.client_id and self.issuer):
            raise ValueError(
                "a client of your own needs both client_id and issuer, the URL of its authorisation server"
            )
        if not all(url.startswith(("http://", "https://")) for url in (self.issuer, self.redirect_uri) if url):
            raise ValueError("expected an issuer and a redirect_uri that start with http:// or https://")
        return self


class McpServer(ToolRules):
    fixed = ("command", "args", "env", "cwd", "url", "headers", "oauth", "login_folder")

    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, Secret] = Field(default_factory=dict)
    cwd: LocalPath = Field(default=Path(), validate_default=True)
    url: Url | None = None
    headers: dict[str, Secret] = Field(default_factory=dict)
    oauth: OAuth | None = None
    login_folder: LocalPath = Field(default=Path("mcp-logins"), validate_default=True)
    tools: dict[str, ToolRules] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set either command, for a program to start, or url, for a server that is running")
        if self.url and self.model_fields_set & {"args", "env", "cwd"}:
            raise ValueError("args, env and cwd go with command, not with url")
        if self.command and self.headers:
            raise ValueError("headers go with url, not with command")
        if self.command and self.model_fields_set & {"oauth", "login_folder"}:
            raise ValueError("oauth and login_folder go with url, not with command")
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise ValueError("set either oauth or an Authorization header")
        if not all(map(HEADER_NAME.fullmatch, self.headers)):
            raise ValueError('expected headers such as { Authorization = "Bearer ${MY_TOKEN}" }')
        if not all(name and "=" not in name for name in self.env):
            raise ValueError('expected env such as { API_KEY = "${MY_KEY}" }')
        return self

    @property
    def may_use_oauth(self) -> bool:
        return bool(self.url) and (self.oauth is not None or not self.headers)

    def rules_for(self, tool: str) -> ToolRules:
        own = self.tools.get(tool)
        return self.model_copy(update=own.model_dump(exclude_none=True)) if own else self

    def urls(self) -> Iterator[str | None]:
        yield self.url

    def secrets(self) -> Iterator[str]:
        """Not every value: a folder or a time zone that was struck out of results would spoil them."""
        written = [(name, value.get_secret_value()) for name, value in (*self.env.items(), *self.headers.items())]
        if self.oauth and self.oauth.client_secret:
            written.append(("client_secret", self.oauth.client_secret.get_secret_value()))
        for name, template in (*written, *parse_qsl(urlsplit(self.url or "").query)):
            value = VARIABLE.sub(lambda match: _variable(match[1]), template)
            parts = [_variable(variable) for variable in VARIABLE.findall(template)]
            parts += filter(TOKEN_SHAPE.fullmatch, value.split())
            parts += URL_PASSWORD.findall(value)
            if SECRET_NAME.search(name):
                parts += [value, re.sub(r"(?i)^(bearer|basic|token) +", "", value)]
            # The log takes a server's output line by line, so a key of several lines is hidden line by line.
            yield from (line for part in parts if not _is_path(part) for line in part.splitlines())


class McpServers(Config):
    mcp: dict[str, McpServer] = Field(default_factory=dict)


def filled_in(values: Mapping[str, SecretStr]) -> dict[str, str]:
    """Replaces each ${NAME}. It is left until a server starts, so that other commands run without the secrets."""
    texts = {name: value.get_secret_value() for name, value in values.items()}
    for variable in VARIABLE.findall(" ".join(texts.values())):
        if variable not in os.environ:
            raise AdminError(f"the environment variable {variable} is not set")
    return {name: VARIABLE.sub(lambda match: _variable(match[1]), text) for name, text in texts.items()}


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_path(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value.split(os.pathsep)[0])
