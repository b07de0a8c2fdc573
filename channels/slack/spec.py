import json

from pydantic import Field, SecretStr

from channels.slack.manifest import DEFAULT_COMMAND, manifest
from channels.spec import NO_SECRET, PlatformKeys, PlatformSpec, imported_on_use


class SlackKeys(PlatformKeys):
    bot_token: SecretStr = NO_SECRET
    app_token: SecretStr = NO_SECRET
    command: str = Field(default=DEFAULT_COMMAND, pattern=r"^/[\w-]+$")


SPEC = PlatformSpec(
    "slack",
    SlackKeys,
    imported_on_use("channels.slack.channel:SlackChannel"),
    imported_on_use("channels.slack.checks:SlackChecks"),
    guide="At https://api.slack.com/apps choose Create New App, then From a manifest, and paste this:\n\n"
    f"{json.dumps(manifest(), indent=2)}\n\n"
    "bot_token: install the app under OAuth & Permissions, and copy the Bot User OAuth Token (xoxb-...).\n"
    "app_token: under Basic Information, generate an App-Level Token (xapp-...) with the scope connections:write.",
    read_webhook=imported_on_use("channels.slack.incoming_webhook:read"),
    default_url="https://slack.com",
    command_sign="!",  # Slack keeps any message that starts with a slash to itself
)
