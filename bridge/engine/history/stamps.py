"""Shows the model when each message was sent. A stamp depends only on what comes before it, so it can be cached."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from bridge.llm.messages import AnyPart, Message, Role, Text, TextKind

SAME_TIME_SECONDS = 60


def stamped(messages: Iterable[Message], zone: ZoneInfo) -> list[Message]:
    """A time is given where it has moved on, and the date where that has."""
    shown, latest, latest_day = list[Message](), 0.0, ""
    for message in messages:
        if message.role is Role.USER:
            parts: list[AnyPart] = []
            for part in message.parts:
                is_timed = part.type == "text" and part.kind in (TextKind.SAID, TextKind.OVERHEARD)
                if is_timed and part.at and abs(part.at - latest) >= SAME_TIME_SECONDS:
                    day, full, short = _spellings(latest := part.at, zone)
                    stamp, latest_day = short if day == latest_day else full, day
                    if isinstance(part, Text) and part.kind is TextKind.OVERHEARD:
                        parts.append(Text(stamp, TextKind.OVERHEARD))
                    else:
                        parts.insert(_before_quotes(parts), Text(stamp, TextKind.NOTE))
                parts.append(part)
            if len(parts) > len(message.parts):
                message = Message(Role.USER, tuple(parts), message.turn, message.internal, message.told)
        shown.append(message)
    return shown


def in_full(moment: float, zone: ZoneInfo) -> str:
    return _spellings(moment, zone)[1].strip("[]")


def _before_quotes(parts: list[AnyPart]) -> int:
    index = len(parts)
    while index and isinstance(part := parts[index - 1], Text) and part.kind is TextKind.QUOTED:
        index -= 1
    return index


@lru_cache(maxsize=1024)
def _spellings(moment: float, zone: ZoneInfo) -> tuple[str, str, str]:
    try:
        day, time = f"{datetime.fromtimestamp(moment, zone):%A %Y-%m-%d|%H:%M}".split("|")
    except (ValueError, OverflowError, OSError):  # an imported history may hold any number
        return "", "[time unknown]", "[time unknown]"
    return day, f"[{day} {time} {zone.key}]", f"[{time}]"
