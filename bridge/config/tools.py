"""[mcp.NAME] and [knowledge]."""

from typing import Literal

from pydantic import Field

from bridge.config.values import LocalPath, Secret, Table, Url


class ToolRules(Table):
    approve: Literal["writes", "always", "never"] | None = None
    admins_only: bool | None = None


class McpServer(ToolRules):
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, Secret] = Field(default_factory=dict)
    url: Url | None = None
    headers: dict[str, Secret] = Field(default_factory=dict)
    tools: dict[str, ToolRules] = Field(default_factory=dict)

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for value in self.headers.values()]


class Knowledge(Table):
    folder: LocalPath
