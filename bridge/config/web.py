import re

from pydantic import Field, SecretStr, field_validator

from bridge.config.values import NO_SECRET, Key, Seconds, Table

SHORTEST_TOKEN = 16


class Web(Table):
    enabled: bool = True
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8765, ge=0, le=65535, strict=True)
    token: Key = NO_SECRET
    allowed_hosts: frozenset[str] = frozenset()
    stuck_seconds: Seconds | None = None  # by default, a little more than a turn may take

    @field_validator("token")
    @classmethod
    def _cannot_be_guessed(cls, token: SecretStr) -> SecretStr:
        if 0 < len(token.get_secret_value()) < SHORTEST_TOKEN:
            raise ValueError(f"expected at least {SHORTEST_TOKEN} characters; leave it out to have one made")
        return token

    @field_validator("allowed_hosts")
    @classmethod
    def _names_alone(cls, hosts: frozenset[str]) -> frozenset[str]:
        if not all(re.fullmatch(r"[\w.-]+(:\d+)?", host, re.ASCII) for host in hosts):
            raise ValueError('expected host names such as "bot.example.com", with no https:// and no path')
        return frozenset(host.lower() for host in hosts)
