from pydantic import SecretStr

from channels.checks import Checks
from channels.contract import Channel
from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec


class TelegramKeys(PlatformKeys):
    token: SecretStr = NO_SECRET
    rich: bool = False


def _channel(keys: TelegramKeys) -> Channel:
    from channels.telegram.channel import TelegramChannel

    return TelegramChannel(keys.token.get_secret_value(), keys.api_url, keys.rich)


def _checks(keys: TelegramKeys) -> Checks:
    from channels.telegram.checks import TelegramChecks

    return TelegramChecks(keys.token.get_secret_value(), keys.api_url)


SPEC = PlatformSpec(
    "telegram",
    TelegramKeys,
    _channel,
    _checks,
    guide="Send /newbot to @BotFather (https://t.me/BotFather), and copy the token that it gives.",
    default_url="https://api.telegram.org",
    is_group_id=lambda name: name.startswith("-"),
)
