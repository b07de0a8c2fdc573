"""Slash commands and buttons: what Discord must be told about them."""

import logging
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from discord import Permissions

from channels.contract import CommandInfo
from channels.discord.api import Api, Payload
from channels.discord.directory import THREAD_TYPES
from channels.discord.inbound import BUTTON_PRESS, command_text
from channels.discord.render import literal
from channels.errors import SendError
from channels.messages import Button

log = logging.getLogger(__name__)

TEXT_OPTION = {"type": 3, "name": "arguments", "description": "What follows the command"}
IN_SERVERS_AND_DMS = (0, 1)
RESPOND_WITH_MESSAGE, RESPOND_WITH_NOTHING = 4, 6
EPHEMERAL = 1 << 6
ROW, BUTTON, GREY = 1, 2, 2
BUTTONS_IN_A_ROW = 5


async def register_commands(api: Api, application_id: str, commands: Sequence[CommandInfo]) -> None:
    menu = [
        {
            "name": command.name,
            "description": command.description[:100],
            "options": [TEXT_OPTION] if command.takes_arguments else [],
            "contexts": IN_SERVERS_AND_DMS,
        }
        for command in commands
    ]
    try:
        await api.call("PUT", "/applications/{application_id}/commands", menu, application_id=application_id)
    except SendError as error:
        log.warning("Discord's slash commands were not updated, but commands still work as text: %s", error)


def can_answer(interaction: Payload) -> bool:
    """Discord offers a command everywhere in a server, even where the bot may not look or write."""
    if not interaction.get("guild_id") or "app_permissions" not in interaction:
        return True
    granted = Permissions(int(interaction["app_permissions"]))
    in_thread = interaction.get("channel", {}).get("type") in THREAD_TYPES
    may_send = granted.send_messages_in_threads if in_thread else granted.send_messages
    return granted.administrator or (granted.view_channel and may_send)


async def acknowledge(api: Api, interaction: Payload) -> None:
    """The real reply is an ordinary message, since only those have a nonce.

    A command must get some response. A deferred one would be left "thinking", so it is echoed to its sender alone.
    """
    if interaction["type"] == BUTTON_PRESS:
        await _respond(api, interaction, {"type": RESPOND_WITH_NOTHING})
    else:
        echo = _for_sender(command_text(interaction)[:200])
        await _respond(api, interaction, {"type": RESPOND_WITH_MESSAGE, "data": echo})


async def explain_no_access(api: Api, interaction: Payload, *, acknowledged: bool = False) -> None:
    phrases = tomllib.loads(files("channels.discord").joinpath("phrases.toml").read_text("utf-8"))["no_access"]
    notice = _for_sender(phrases.get(interaction.get("locale", "").partition("-")[0], phrases["en"]))
    if acknowledged:
        ids = {"webhook_id": interaction["application_id"], "webhook_token": interaction["token"]}
        await api.call("POST", "/webhooks/{webhook_id}/{webhook_token}", notice, **ids)
    else:
        await _respond(api, interaction, {"type": RESPOND_WITH_MESSAGE, "data": notice})


def _for_sender(text: str) -> Payload:
    return {"content": literal(text), "flags": EPHEMERAL, "allowed_mentions": {"parse": []}}


async def _respond(api: Api, interaction: Payload, response: Payload) -> None:
    # Under these names the SDK gives each interaction a rate limit bucket of its own.
    path = "/interactions/{webhook_id}/{webhook_token}/callback"
    await api.call("POST", path, response, webhook_id=interaction["id"], webhook_token=interaction["token"])


def button_rows(buttons: Sequence[Button]) -> list[Payload]:
    """Each button carries its whole command, so it needs no state and outlives a restart."""
    cells = [{"type": BUTTON, "style": GREY, "label": each.label[:80], "custom_id": each.command} for each in buttons]
    return [
        {"type": ROW, "components": cells[start : start + BUTTONS_IN_A_ROW]}
        for start in range(0, len(cells), BUTTONS_IN_A_ROW)
    ]
