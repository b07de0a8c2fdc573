"""Finds what would keep a platform from working. A check only reads, so it is safe beside a running bot."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Generator
from dataclasses import dataclass
from typing import Any, Literal

from channels.errors import Misconfigured, SendError
from channels.messages import Chat


@dataclass(frozen=True, slots=True)
class Finding:
    level: Literal["ok", "warning", "failed"]
    text: str
    remedy: str = ""

    @property
    def is_failure(self) -> bool:
        return self.level == "failed"


@dataclass(frozen=True)
class Downloading:
    """Wraps a check that may have to download a model first, for which `doctor` then waits longer."""

    check: Awaitable[list[Finding]]

    def __await__(self) -> Generator[Any, None, list[Finding]]:
        return self.check.__await__()


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, remedy: str) -> Finding:
    return Finding("warning", text, remedy)


def failed(text: str, remedy: str) -> Finding:
    return Finding("failed", text, remedy)


def unreachable(platform: str, error: Exception) -> Finding:
    return failed(f"The call failed: {error}.", f"Check the network, and api_url under [{platform}] if it is set.")


CAN_CHAT = ok("The bot can read and write there.")


class Checks(ABC):
    """A check may raise `SendError` or `Misconfigured`, which `explained` turns into a finding."""

    next_step: str | None = None  # what `init` says at its end, such as a link that adds the bot to a server

    @abstractmethod
    async def check(self) -> list[Finding]:
        """The tokens, and the bot's settings on the platform."""

    @abstractmethod
    async def check_chat(self, chat: Chat) -> list[Finding]:
        """Whether the bot can read and write there. Nothing is posted."""

    async def check_mirroring(self, chat: Chat) -> list[Finding]:
        """For a chat that works and is mirrored: warnings of what aliases, threads and reactions lack there."""
        return []

    async def check_key(self, key: str) -> list[Finding]:
        """For `init`, which asks for the secrets one by one: all that can be checked once it has this one."""
        return await self.check()

    async def is_server(self, name: str) -> bool:
        """Whether an id is that of a whole server or workspace, which is no chat."""
        return False

    def explain(self, error: Exception) -> Finding:
        return failed(f"The call failed: {error}.", "")

    async def explained(self, check: Awaitable[list[Finding]]) -> list[Finding]:
        try:
            return await check
        except (SendError, Misconfigured) as error:
            return [self.explain(error)]

    @abstractmethod
    async def close(self) -> None: ...
