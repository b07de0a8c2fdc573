import re
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, field_validator

from channels.errors import Misconfigured
from channels.matrix.ids import CHAT_ID, NAME, USER_ID
from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec, imported_on_use
from channels.values import LocalPath, Url


class MatrixKeys(PlatformKeys):
    homeserver: Url
    user: str
    password: SecretStr = NO_SECRET
    key_folder: LocalPath = Field(default=Path("matrix-keys"), validate_default=True)

    @field_validator("user")
    @classmethod
    def _is_whole(cls, user: str) -> str:
        if not re.fullmatch(USER_ID, user, re.ASCII):
            raise ValueError('expected the whole id of the bot\'s account, such as "@bot:example.org"')
        return user

    @property
    def url(self) -> str:
        return self.api_url or self.homeserver


def _with_extra(name: str, keys: MatrixKeys) -> Any:
    if not (find_spec("nio") and find_spec("vodozemac")):
        raise Misconfigured("Matrix needs chatbridge's `matrix` extra. Install it: pip install '.[matrix]'")
    return imported_on_use(name)(keys)


SPEC = PlatformSpec(
    NAME,
    MatrixKeys,
    partial(_with_extra, "channels.matrix.channel:MatrixChannel"),
    partial(_with_extra, "channels.matrix.checks:MatrixChecks"),
    guide="Register an account for the bot alone, with a password. The bot takes over its encryption identity.\n"
    "homeserver: the server's address, such as https://matrix.example.org.\n"
    "user: the account's whole id, such as @bot:example.org.",
    command_sign="!",  # apps keep any message that starts with a slash to themselves
    id_pattern=rf"{USER_ID}|{CHAT_ID}",
    is_group_id=lambda name: name.startswith("!"),
    phrases=Path(__file__).with_name("phrases.toml"),
)
