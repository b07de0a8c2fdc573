"""What Slack leaves out of an event: names and locales, a thread's root, and a Slack Connect file's details."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from channels.errors import MALFORMED, SendError
from channels.messages import Chat, Incoming
from channels.slack.api import Api, Json
from channels.slack.content import LookUp, Subject, string
from channels.slack.inbound import Inbound, display_name

log = logging.getLogger(__name__)

# For all of one event's look-ups. Slack wants its acknowledgement within 3 s.
PATIENCE, CONTENT_PATIENCE = 1.0, 2.5
CAPACITY, CONTENT_CAPACITY = 2000, 300
KEEP_FOUND, KEEP_FAILED, KEEP_FAILED_CONTENT = 3600, 60, 2
MOST_NAMES = 20  # for one event

_Key = tuple[Subject, str]
Parser = Callable[[LookUp], Incoming | None]


@dataclass(slots=True)
class _Entry:
    expires: float
    wait_until: float
    found: Json = field(default_factory=dict)
    lookup: asyncio.Task[None] | None = None


class Directory:
    """A bounded cache. A look-up that fails or is slow costs an event what was looked up, and nothing else."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: OrderedDict[_Key, _Entry] = OrderedDict()
        self._contents: OrderedDict[_Key, _Entry] = OrderedDict()
        self._lookups: set[asyncio.Task[None]] = set()

    def entry(self, key: _Key) -> _Entry:
        now, entry = time.monotonic(), self._slot(key)
        if entry.expires <= now and not entry.lookup:  # a stale entry serves on while it is refreshed
            if _is_content(key) and not entry.found:
                entry.wait_until = now + CONTENT_PATIENCE
            entry.lookup = asyncio.create_task(self._fill(key, entry))
            self._lookups.add(entry.lookup)
            entry.lookup.add_done_callback(self._lookups.discard)
        return entry

    async def is_bot(self, user: str) -> bool:
        if (entry := self.entry(("user", user))).lookup and not entry.found:
            await asyncio.wait([entry.lookup], timeout=PATIENCE)
        return bool(entry.found.get("is_bot"))

    def keep_root(self, channel: str, root: Json) -> None:
        entry = self._slot(("root", f"{channel}/{root['ts']}"))
        entry.found, entry.expires = root, time.monotonic() + KEEP_FOUND

    def notice_change(self, event: Json) -> None:
        changed = event["message"].get("ts") if "message" in event else event.get("deleted_ts")
        key: _Key = ("root", f"{event.get('channel')}/{changed}")
        if self._contents.pop(key, None) and "message" in event:  # each reply changes its root, so ask no more
            self.keep_root(event["channel"], event["message"])

    def forget_contents(self) -> None:
        self._contents.clear()

    def close(self) -> None:
        for lookup in self._lookups:
            lookup.cancel()

    def _slot(self, key: _Key) -> _Entry:
        entries, capacity = (self._contents, CONTENT_CAPACITY) if _is_content(key) else (self._names, CAPACITY)
        entry = entries.setdefault(key, _Entry(expires=0, wait_until=time.monotonic() + PATIENCE))
        entries.move_to_end(key)
        if len(entries) > capacity:
            entries.popitem(last=False)
        return entry

    async def _fill(self, key: _Key, entry: _Entry) -> None:
        keep = KEEP_FAILED_CONTENT if _is_content(key) else KEEP_FAILED
        try:
            if found := await self._fetch(*key):
                entry.found, keep = found, KEEP_FOUND
        except (SendError, *MALFORMED) as error:
            log.debug("Cannot look up the %s %s: %r", *key, error)
        finally:
            entry.expires, entry.lookup = time.monotonic() + keep, None

    async def _fetch(self, subject: Subject, name: str) -> Json | None:
        match subject:
            case "user":
                user = (await self._api.read("users.info", user=name, include_locale=1))["user"]
                known_as = display_name(user.get("profile", {})) or display_name(user)
                avatar = string(user.get("profile", {}), "image_192", "image_72")
                return {"name": known_as, "locale": user.get("locale"), "avatar": avatar, "is_bot": user.get("is_bot")}
            case "channel":
                return {"name": display_name((await self._api.read("conversations.info", channel=name))["channel"])}
            case "file":
                return {**(await self._api.read("files.info", file=name))["file"]}
            case "root":
                channel, _, ts = name.partition("/")
                return await self._api.message(channel, ts)


class Draft:
    """An event as far as the directory knows it now. Reading it starts the look-ups that it lacks."""

    def __init__(self, directory: Directory, parse: Parser) -> None:
        self._directory = directory
        self._parse = parse
        self._entries: dict[_Key, _Entry] = {}
        self._awaited: list[tuple[_Entry, float]] = []
        self.event = parse(self._look_up)

    async def complete(self) -> Incoming | None:
        """Reads it again with each round of answers, since a root has names and files of its own."""
        started = time.monotonic()
        while self._awaited:
            awaited, self._awaited = self._awaited, []
            for entry, patience in awaited:
                # An overdue look-up has delayed one event already, and delays no more.
                left = min(entry.wait_until, started + patience) - time.monotonic()
                if entry.lookup and left > 0:
                    await asyncio.wait([entry.lookup], timeout=left)
            self.event = self._parse(self._look_up)
        return self.event

    def _look_up(self, subject: Subject, name: str) -> Json:
        if (key := (subject, name)) not in self._entries:
            if len(self._entries) >= MOST_NAMES and not _is_content(key):
                return {}
            entry = self._entries[key] = self._directory.entry(key)
            if entry.lookup:
                self._awaited.append((entry, CONTENT_PATIENCE if _is_content(key) else PATIENCE))
        return self._entries[key].found


async def read_fetched(directory: Directory, inbound: Inbound, chat: Chat, message: Json) -> Incoming | None:
    try:
        return await Draft(directory, partial(inbound.message, chat.id, message)).complete()
    except MALFORMED:
        log.exception("Skipped a message in %s that cannot be read", chat.key)
        return None


def _is_content(key: _Key) -> bool:
    return key[0] in ("file", "root")
