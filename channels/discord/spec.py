from pydantic import SecretStr

from channels.checks import Checks
from channels.contract import Channel
from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec


class DiscordKeys(PlatformKeys):
    token: SecretStr = NO_SECRET


def _channel(keys: DiscordKeys) -> Channel:
    from channels.discord.channel import DiscordChannel

    return DiscordChannel(keys.token.get_secret_value(), keys.api_url)


def _checks(keys: DiscordKeys) -> Checks:
    from channels.discord.checks import DiscordChecks

    return DiscordChecks(keys.token.get_secret_value(), keys.api_url)


SPEC = PlatformSpec(
    "discord",
    DiscordKeys,
    _channel,
    _checks,
    guide="At https://discord.com/developers/applications choose New Application.\n"
    "On its Bot page switch on Message Content Intent, then choose Reset Token.",
    default_url="https://discord.com",
)
