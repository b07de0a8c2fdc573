"""What the engine, the config, `init` and `doctor` know of a platform."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, SecretStr

from channels.checks import Checks
from channels.contract import Channel

NO_SECRET = SecretStr("")


class PlatformKeys(BaseModel):
    """A platform's own keys in its config table, which are read once, at the start.

    `init` asks for each `SecretStr`. It can also come from CHATBRIDGE_PLATFORM_KEY, and is struck out of logs.
    """

    model_config = ConfigDict(defer_build=True)

    api_url: str | None = None


Keys = TypeVar("Keys", bound=PlatformKeys)


@dataclass(frozen=True, eq=False)
class PlatformSpec(Generic[Keys]):
    """Its module is imported by every command, so whatever needs an SDK should be `imported_on_use`."""

    name: str  # of its config table, and the start of its chats' keys
    keys: type[Keys] | None = None  # None where the bot serves the platform itself, and it has no table
    make_channel: Callable[[Keys], Channel] | None = None
    make_checks: Callable[[Keys], Checks] | None = None
    guide: str = ""  # how to get its tokens
    default_url: str | None = None  # whose route `doctor` checks, unless api_url is set
    command_sign: str = "/"
    id_pattern: str = r"[\w./-]+"  # of the ids in allow, deny and admins, so that a name in place of one is refused
    is_group_id: Callable[[str], bool] = lambda _: False  # where an id shows that, `doctor` tries the allowed groups
    takes_turns: bool = False  # it waits for each answer, so it cannot flood and has no limit for each minute
    trusted: bool = False  # whoever writes there is an admin. Otherwise nobody is admitted until the config says so.
    # What a body for its incoming webhooks shows, as Markdown; nothing if it is not one. It imports no SDK.
    read_webhook: Callable[[dict[str, Any]], str] | None = None
    phrases: Path | None = None  # a TOML file with those that `Incoming.unreadable` names


def imported_on_use(name: str) -> Callable[[Any], Any]:
    """Stands for the class or function at "module:name"."""
    return lambda argument: pkgutil.resolve_name(name)(argument)
