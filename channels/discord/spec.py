from pydantic import SecretStr

from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec, imported_on_use


class DiscordKeys(PlatformKeys):
    token: SecretStr = NO_SECRET


SPEC = PlatformSpec(
    "discord",
    DiscordKeys,
    imported_on_use("channels.discord.channel:DiscordChannel"),
    imported_on_use("channels.discord.checks:DiscordChecks"),
    guide="At https://discord.com/developers/applications choose New Application.\n"
    "On its Bot page switch on Message Content Intent, then choose Reset Token.",
    read_webhook=imported_on_use("channels.discord.incoming_webhook:read"),
    default_url="https://discord.com",
)
