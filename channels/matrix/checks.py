"""For `init` and `doctor`. They never touch the keys, which the running bot may be using."""

import contextlib
import os
import secrets
import sqlite3

from channels.checks import CAN_CHAT, Checks, Finding, failed, ok, warning
from channels.errors import Misconfigured, Refusal, SendError
from channels.matrix.api import Api, LoggedOut, path
from channels.matrix.client import DEVICE, TOKEN
from channels.matrix.cross_signing import RESET, is_cross_signed, published_keys
from channels.matrix.events import ENCRYPTED, ENCRYPTION, MESSAGE, REACTION, Json, get
from channels.matrix.ids import room_of
from channels.matrix.spec import MatrixKeys
from channels.matrix.store import account_folder, peek, unusable
from channels.messages import Chat

ADDRESS = "Check the network, and homeserver under [matrix]. Apps show it in their settings as the homeserver's URL."


class MatrixChecks(Checks):
    def __init__(self, keys: MatrixKeys) -> None:
        self._keys, self._api = keys, Api(keys.url)
        self._folder = account_folder(keys.key_folder, keys.user)
        self._device: str | None = None  # the bot's own, if its login serves
        self.next_step = f"In Matrix, invite {keys.user} to a private chat."

    async def check(self) -> list[Finding]:
        folder = next(each for each in (self._folder, *self._folder.parents) if os.path.exists(each))
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            return [failed(f"This user cannot keep keys in {folder}.", "Correct key_folder under [matrix].")]
        user = self._keys.user
        try:
            await self._log_in()
            findings = [ok(f"Logged in as {user}.")]
            if self._device and is_cross_signed(await published_keys(self._api, user), user, self._device):
                findings.append(ok("The bot's device is cross-signed."))
            elif self._device:
                findings.append(warning("The bot's device is not cross-signed, so some apps withhold keys.", RESET))
        except (OSError, sqlite3.DatabaseError) as error:
            return [failed(unusable(self._folder, error), "Restore that folder, or remove it to start with new keys.")]
        except Misconfigured as error:
            return [failed(str(error), "")]
        except (Refusal, LoggedOut) as error:
            return [failed(f"The login failed: {error}.", "Check user and password under [matrix].")]
        return findings

    async def check_chat(self, chat: Chat) -> list[Finding]:
        try:
            state = await self._state(chat)
        except Refusal:
            remedy = "Invite it from an admitted account, while it runs. A room's id is in its advanced settings."
            return [failed("The bot is not in that room.", remedy)]
        if not self._may_send(state, ENCRYPTED if ENCRYPTION in state else MESSAGE):
            return [failed("The bot may not write there.", "Raise its power level in the room's settings.")]
        return [CAN_CHAT]

    async def check_mirroring(self, chat: Chat) -> list[Finding]:
        state, findings = await self._state(chat), []
        if ENCRYPTION in state:
            findings.append(ok("It is encrypted, so its talk is relayed only if the room has relay_encrypted = true."))
        if not self._may_send(state, REACTION):
            findings.append(warning("The bot may not react there.", "Raise its power level in the room's settings."))
        return findings

    def explain(self, error: Exception) -> Finding:
        return failed(f"The call failed: {error}.", ADDRESS)

    async def close(self) -> None:
        if self._api.token and not self._device:
            with contextlib.suppress(SendError):
                await self._api.post(path("logout"), {})
        await self._api.close()

    async def _log_in(self) -> None:
        """With the bot's own token if there is one, and else as a device that lasts until `close`."""
        if self._api.token:
            return
        if token := peek(self._folder, TOKEN):
            self._api.token, self._device = token, peek(self._folder, DEVICE)
            with contextlib.suppress(LoggedOut):
                await self._api.get(path("account", "whoami"))
                return
        self._device = None
        await self._api.log_in(self._keys.user, self._keys.password.get_secret_value(), secrets.token_hex(5))

    async def _state(self, chat: Chat) -> dict[str, Json]:
        """The room's own state events, by type."""
        await self._log_in()
        await self._api.get(path("rooms", room_of(chat), "joined_members"))  # one who has left can read the old state
        events = await self._api.get_list(path("rooms", room_of(chat), "state"))
        return {event["type"]: event for event in events if not event["state_key"]}

    def _may_send(self, state: dict[str, Json], kind: str) -> bool:
        levels, user = get(dict, state, "m.room.power_levels", "content"), self._keys.user
        own = get(dict, levels, "users").get(user, levels.get("users_default", 0))
        needed = get(dict, levels, "events").get(kind, levels.get("events_default", 0))
        return get(str, state, "m.room.create", "sender") == user or int(own or 0) >= int(needed or 0)
