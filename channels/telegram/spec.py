from pydantic import SecretStr

from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec, imported_on_use


class TelegramKeys(PlatformKeys):
    token: SecretStr = NO_SECRET
    rich: bool = False


SPEC = PlatformSpec(
    "telegram",
    TelegramKeys,
    imported_on_use("channels.telegram.channel:TelegramChannel"),
    imported_on_use("channels.telegram.checks:TelegramChecks"),
    guide="Send /newbot to @BotFather (https://t.me/BotFather), and copy the token that it gives.",
    default_url="https://api.telegram.org",
    is_group_id=lambda name: name.startswith("-"),
)
