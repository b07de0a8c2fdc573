"""The [network] table."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, field_validator

from bridge.config.values import Secret, Table
from channels.proxy import Proxy
from channels.spec import NO_SECRET


def _one_host(entry: str) -> str:
    if not re.fullmatch(r"\*|(\*\.)?[\w.:\[\]-]+(/\d+)?", entry, re.ASCII):
        raise ValueError('expected hosts or ranges, each on its own, such as ["ollama", "192.168.0.0/16"]')
    return entry


class Network(Table):
    fixed = ("proxy", "no_proxy")

    proxy: Secret = NO_SECRET
    no_proxy: list[Annotated[str, AfterValidator(_one_host)]] = Field(default_factory=list)

    @field_validator("proxy")
    @classmethod
    def _is_a_proxy(cls, proxy: SecretStr) -> SecretStr:
        if text := proxy.get_secret_value():
            Proxy.parse(text)
        return proxy

    @property
    def parsed_proxy(self) -> Proxy | None:
        return Proxy.parse(text) if (text := self.proxy.get_secret_value()) else None

    def secrets(self) -> Iterator[str]:
        yield from proxy.secrets() if (proxy := self.parsed_proxy) else ()
