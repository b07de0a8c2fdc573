"""The bot's one device: logged in, with its keys, and able to read and write a room's events."""

import secrets
import sqlite3
from collections.abc import AsyncIterator

from peewee import DatabaseError

from channels.errors import Misconfigured, Refusal, Rejected
from channels.matrix.api import Api, LoggedOut, path
from channels.matrix.cross_signing import cross_sign
from channels.matrix.encryption import Encryption
from channels.matrix.events import ENCRYPTED, NONCE, RELATION, Json
from channels.matrix.ids import is_event_id, is_private, room_of
from channels.matrix.olm import Machine
from channels.matrix.rooms import RoomStates
from channels.matrix.spec import MatrixKeys
from channels.matrix.store import Store, account_folder, unusable
from channels.messages import Chat

DEVICE, TOKEN = "device", "token"


class Client:
    encryption: Encryption  # once it has connected

    def __init__(self, keys: MatrixKeys) -> None:
        self.user, self._password = keys.user, keys.password
        self.api, self.store = Api(keys.url), Store(account_folder(keys.key_folder, keys.user))
        self.rooms = RoomStates(self.api, self.store, keys.user)
        self._device = ""

    async def connect(self) -> None:
        """It is the same device after every login, so its keys stay good."""
        if not self._device:
            await self._open_keys()
        self.api.token = await self.store.load(TOKEN) or ""
        try:
            device = await self.encryption.publish_device()
        except LoggedOut:
            await self._log_in()
            device = await self.encryption.publish_device()
        await cross_sign(self.api, self.store, self._password.get_secret_value(), device)
        await self.rooms.load_direct()

    async def _open_keys(self) -> None:
        if not (device := await self.store.load(DEVICE)):
            await self.store.save({DEVICE: (device := f"CHATBRIDGE{secrets.token_hex(4).upper()}")})
        try:
            machine = await self.store.run(lambda: Machine(self.store.folder, self.user, device))
        except (DatabaseError, sqlite3.DatabaseError, ValueError) as error:
            raise Misconfigured(unusable(self.store.folder, error)) from None
        self.store.at_close(machine.close)
        self.encryption, self._device = Encryption(self.api, self.store, machine), device

    async def _log_in(self) -> None:
        try:
            await self.api.log_in(self.user, self._password.get_secret_value(), self._device)
        except (Refusal, LoggedOut) as error:
            raise Misconfigured(f"It got no access token: {error}. Check user and password under [matrix].") from None
        await self.store.save({TOKEN: self.api.token})

    async def fetch(self, room: str, event_id: str) -> Json | None:
        """As the server has it, so perhaps encrypted."""
        return await self.api.find(path("rooms", room, "event", event_id)) if is_event_id(event_id) else None

    async def read(self, room: str, event_id: str) -> Json | None:
        event = await self.fetch(room, event_id)
        return event and await self.encryption.decrypted(room, event)

    def relations(self, room: str, event_id: str, how: str) -> AsyncIterator[Json]:
        """Newest first."""
        return self.api.backwards(path("rooms", room, "relations", event_id, how, under="client/v1"))

    async def post(self, chat: Chat, kind: str, content: Json, nonce: str) -> str:
        """The server takes the same nonce only once. The content is encrypted if the room is."""
        room = room_of(chat)
        if is_private(chat) and not await self.rooms.is_private(room):
            await self.rooms.load_direct()  # a refusal is final, so it must not rest on an old list
            if not await self.rooms.is_private(room):
                raise Rejected("the room is no longer a private chat")
        if (settings := await self.rooms.encryption(room)) is not None:
            relation = {RELATION: content[RELATION]} if RELATION in content else {}  # the server needs to see it
            readers = await self.rooms.readers(room)
            kind, content = ENCRYPTED, await self.encryption.encrypt(room, readers, settings, kind, content) | relation
        return await self.put(room, kind, content | {NONCE: nonce}, nonce)

    async def put(self, room: str, kind: str, content: Json, nonce: str) -> str:
        return str((await self.api.put(path("rooms", room, "send", kind, nonce), content))["event_id"])

    async def close(self) -> None:
        await self.api.close()
        await self.store.close()
