"""Slash commands and buttons: what Discord must be told about them."""

import logging
from collections.abc import Sequence

from channels.contract import CommandInfo
from channels.discord.api import Api, Payload
from channels.discord.render import literal
from channels.errors import SendError
from channels.messages import Button, Incoming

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


async def acknowledge(api: Api, interaction: Payload, event: Incoming) -> None:
    """The real reply is an ordinary message, since only those have a nonce.

    A command must get some response. A deferred one would be left "thinking", so it is echoed to its sender alone.
    """
    response: Payload = {"type": RESPOND_WITH_NOTHING}
    if event.kind == "message":
        echo = {"content": literal(event.text[:200]), "flags": EPHEMERAL, "allowed_mentions": {"parse": []}}
        response = {"type": RESPOND_WITH_MESSAGE, "data": echo}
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
