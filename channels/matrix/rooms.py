"""What is known of each room: who is in it, and whether it is private or encrypted."""

from dataclasses import dataclass, field

from channels.matrix.api import Api, path
from channels.matrix.events import ENCRYPTION, MEMBER, Json, get
from channels.matrix.store import Store
from channels.messages import Sender

MOST_ROOMS = 1000  # whose state is in memory


@dataclass(slots=True)
class RoomState:
    name: str = ""
    members: dict[str, str] = field(default_factory=dict)  # those who have joined or are invited, with their names
    invited: set[str] = field(default_factory=set)
    hides_from_invited: bool = False
    encrypted: bool = False

    def sender(self, user: str, is_bot: bool = False) -> Sender:
        return Sender(user, self.members.get(user, user), is_bot=is_bot)

    def apply(self, event: Json) -> None:
        kind, key, content = event["type"], event["state_key"], get(dict, event, "content")
        if kind == MEMBER:
            self.members.pop(key, None)
            self.invited.discard(key)
            if content.get("membership") in ("join", "invite"):
                self.members[key] = get(str, content, "displayname") or key
            if content.get("membership") == "invite":
                self.invited.add(key)
        elif key:
            return
        elif kind == "m.room.name":
            self.name = get(str, content, "name")
        elif kind == "m.room.history_visibility":
            self.hides_from_invited = content.get("history_visibility") == "joined"
        elif kind == ENCRYPTION:
            self.encrypted = True


class RoomStates:
    def __init__(self, api: Api, store: Store, user: str) -> None:
        self._api, self._store, self._user = api, store, user
        self._direct_path = path("user", user, "account_data", "m.direct")
        self._states: dict[str, RoomState] = {}
        self._changes: dict[str, int] = {}
        self._encryption: dict[str, Json] = {}
        self._partners: dict[str, str] = {}  # of the rooms that were opened as private chats

    async def state(self, room: str) -> RoomState:
        while not (state := self._states.get(room)):
            changes, state = self._changes.get(room), RoomState()
            for event in await self._api.get_list(path("rooms", room, "state")):
                state.apply(event)
            if len(self._states) >= MOST_ROOMS:
                del self._states[next(iter(self._states))]
            if changes == self._changes.get(room):  # else it may be out of date already
                self._states[room] = state
        return state

    def follow(self, room: str, update: Json) -> None:
        """Takes a room's part of a sync."""
        events = [*get(list, update, "state", "events"), *get(list, update, "timeline", "events")]
        if get(int, update, "timeline", "limited"):
            self.forget(room)
        elif changes := [event for event in events if "state_key" in event]:
            self._changes[room] = self._changes.get(room, 0) + 1
            if state := self._states.get(room):
                for event in changes:
                    state.apply(event)

    def forget(self, room: str) -> None:
        self._changes[room] = self._changes.get(room, 0) + 1
        self._states.pop(room, None)

    async def readers(self, room: str) -> list[str]:
        state = await self.state(room)
        return [user for user in state.members if not (state.hides_from_invited and user in state.invited)]

    async def is_private(self, room: str) -> bool:
        partner = self._partners.get(room)
        return bool(partner) and (await self.state(room)).members.keys() <= {self._user, partner}

    async def encryption(self, room: str) -> Json | None:
        """Its settings. A plain room is asked each time, as a sync may lag. One that was ever encrypted stays so."""
        if room not in self._encryption:
            name, settings = f"encryption {room}", await self._api.find(path("rooms", room, "state", ENCRYPTION, ""))
            stored = await self._store.load(name)
            if settings is None and stored is None:
                return None
            if stored is None:
                await self._store.save({name: settings})
            self._encryption[room] = settings or stored or {}
        return self._encryption[room]

    async def load_direct(self) -> None:
        self.take_direct(await self._api.find(self._direct_path) or {})

    def take_direct(self, direct: Json) -> None:
        """The account's list of private chats, which the homeserver keeps."""
        self._partners |= {room: user for user in direct for room in get(list, direct, user) if isinstance(room, str)}

    async def add_partner(self, room: str, partner: str) -> None:
        """A room is one person's for good, or whoever took it over would get their conversation."""
        if room in self._partners:
            return
        direct: dict[str, list[str]] = {}
        for each, user in (self._partners | {room: partner}).items():
            direct.setdefault(user, []).append(each)
        await self._api.put(self._direct_path, direct)
        self.take_direct(direct)
