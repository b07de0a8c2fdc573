"""/timezone."""

import asyncio
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from bridge.engine.commands.menu import ConversationCall, OwnCommand
from bridge.engine.hooks.registry import Registry
from bridge.storage import zones
from channels.bubbles import escape


def command(registry: Registry) -> OwnCommand:
    async def timezone(call: ConversationCall) -> str:
        if not (wanted := call.argument.strip().lower()):
            return _tell(call, "timezone_is", await call.bot.zone(call.person))
        chosen = await asyncio.to_thread(zone_named, wanted)
        if not chosen and wanted != "default":
            return call.say("timezone_unknown")
        zone = ZoneInfo(chosen or call.settings.config.assistant.timezone)
        call.changes.append(zones.choose(call.person, chosen))
        for hook in registry.on_zone:
            call.changes.extend(await hook(call, zone))
        return _tell(call, "timezone_set", zone)

    return OwnCommand("timezone", timezone, takes_arguments=True)


def _tell(call: ConversationCall, phrase: str, zone: ZoneInfo) -> str:
    return call.say(phrase, zone=escape(zone.key), time=f"{datetime.now(zone):%Y-%m-%d %H:%M}")


def zone_named(words: str) -> str | None:
    return _zone_names().get("_".join(words.lower().split()))


@cache
def _zone_names() -> dict[str, str]:
    """By full name and by city. The Etc/GMT+3 kind is left out, since its sign is the reverse of the usual one."""
    names = sorted(name for name in available_timezones() - {"localtime", "Factory"} if not name.startswith("Etc/GMT"))
    return {name.rpartition("/")[2].lower(): name for name in names} | {name.lower(): name for name in names}
