"""The platforms that come with the bot. Others are found by their entry points."""

from typing import Any

from channels.discord import spec as discord
from channels.slack import spec as slack
from channels.spec import PlatformSpec
from channels.telegram import spec as telegram

SPECS: tuple[PlatformSpec[Any], ...] = (
    telegram.SPEC,
    discord.SPEC,
    slack.SPEC,
    # Whoever has the terminal or the web token can read the config.
    PlatformSpec("terminal", takes_turns=True, trusted=True),
    PlatformSpec("web", trusted=True),
)
