"""[rooms.NAME]."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from bridge.config.values import Table


def _chat_key(key: str) -> str:
    if not re.fullmatch(r"(telegram|discord|slack):[\w-]+(/[\w.]+)?", key):
        raise ValueError('expected a platform and a chat id, such as "telegram:-100123"')
    return key


class Room(Table):
    chats: list[Annotated[str, AfterValidator(_chat_key)]] = Field(min_length=2)
    assistant: bool = True


def room_names(rooms: Mapping[str, Room]) -> dict[str, str]:
    """Each chat's room. A chat that was in two would carry messages from one into the other."""
    names: dict[str, str] = {}
    for name, room in rooms.items():
        for key in room.chats:
            if key in names:
                raise ValueError(f"rooms.{name}.chats: {key} is already in rooms.{names[key]}")
            names[key] = name
    return names
