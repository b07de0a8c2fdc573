"""What Slack leaves out of an event: people's names and locales, channel names, and a thread's parent."""

import asyncio
import logging
import time
from collections import OrderedDict
from dataclasses import dataclass, replace

from channels.errors import SendError
from channels.messages import Chat, Incoming, Quote
from channels.slack.api import Api, Json
from channels.slack.inbound import Inbound, display_name
from channels.slack.markup import as_markdown, readable, unnamed_mentions

log = logging.getLogger(__name__)

PATIENCE = 1.0  # for all of one event's look-ups; Slack wants its acknowledgement within 3 s
CAPACITY = 2000
KEEP_FOUND, KEEP_FAILED = 3600, 60
MOST_MENTIONS = 10
LONGEST_QUOTE = 2000
LONGEST_FORMATTED = 12_000  # a longer message is relayed as plain text; converting it could hold the loop


@dataclass(slots=True)
class _Entry:
    expires: float
    wait_until: float
    text: str = ""  # a name, or a parent's text
    locale: str | None = None
    author: str = ""
    lookup: asyncio.Task[None] | None = None


class Directory:
    """A bounded cache. A look-up that fails or is slow costs an event its names, and nothing else."""

    def __init__(self, api: Api, inbound: Inbound) -> None:
        self._api = api
        self._inbound = inbound
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._lookups: set[asyncio.Task[None]] = set()

    async def complete(self, event: Incoming) -> Incoming:
        if event.kind == "delete":
            return event
        deadline = time.monotonic() + PATIENCE
        sender, quote, text = event.sender, event.quote, event.text
        keys = [] if sender.is_bot else [f"@{sender.id}"]
        if event.kind != "button":  # a button's text is the bot's own command, which Slack leaves as it is
            keys += unnamed_mentions(text)[:MOST_MENTIONS]
        if quote and event.thread_root:
            keys.append(event.chat.key)
        found = await self._look_up(keys, deadline)
        if person := found.get(f"@{sender.id}"):
            sender = replace(sender, name=person.text or sender.name, locale=person.locale)
        if event.kind != "button":
            text = readable(text, _names(found))
        markdown = (
            None if event.private or len(event.text) > LONGEST_FORMATTED else as_markdown(event.text, _names(found))
        )
        quote = quote and await self._complete_quote(quote, found.get(event.chat.key), deadline)
        return replace(event, sender=sender, text=text, quote=quote, markdown=markdown)

    def close(self) -> None:
        for lookup in self._lookups:
            lookup.cancel()

    async def _complete_quote(self, quote: Quote, parent: _Entry | None, deadline: float) -> Quote:
        text, author = (parent.text, parent.author) if parent else (quote.text, "")
        keys = [f"@{author}"] * bool(author) + unnamed_mentions(text)[:MOST_MENTIONS]
        names = _names(await self._look_up(keys, deadline))
        from_me = quote.from_me or author == self._inbound.user_id
        return Quote(quote.id, names.get(f"@{author}", quote.author), readable(text, names), from_me)

    async def _look_up(self, keys: list[str], deadline: float) -> dict[str, _Entry]:
        now = time.monotonic()
        entries = {key: self._entry(key, now) for key in keys}
        # An overdue look-up has delayed one event already, and delays no more.
        if pending := [entry.lookup for entry in entries.values() if entry.lookup and now < entry.wait_until]:
            await asyncio.wait(pending, timeout=deadline - now)
        return entries

    def _entry(self, key: str, now: float) -> _Entry:
        entry = self._entries.setdefault(key, _Entry(expires=0, wait_until=now + PATIENCE))
        self._entries.move_to_end(key)
        if len(self._entries) > CAPACITY:
            self._entries.popitem(last=False)
        if entry.expires <= now:  # a stale entry serves on while it is refreshed
            entry.expires = now + KEEP_FAILED
            entry.lookup = asyncio.create_task(self._fill(key, entry))
            self._lookups.add(entry.lookup)
            entry.lookup.add_done_callback(self._lookups.discard)
        return entry

    async def _fill(self, key: str, entry: _Entry) -> None:
        """A key is "@user", "#channel" or a thread's chat key."""
        try:
            if key[0] == "@":
                user = (await self._api.read("users.info", user=key[1:], include_locale=1))["user"]
                entry.text = display_name(user.get("profile", {})) or display_name(user)
                entry.locale = user.get("locale")
            elif key[0] == "#":
                entry.text = display_name((await self._api.read("conversations.info", channel=key[1:]))["channel"])
            else:
                parent = await self._parent(Chat.from_key(key))
                entry.text, entry.author = parent.get("text", "")[:LONGEST_QUOTE], parent.get("user", "")
            entry.expires = time.monotonic() + KEEP_FOUND
        except SendError as error:
            log.debug("Cannot look up %s: %s", key, error)
        finally:
            entry.lookup = None

    async def _parent(self, thread: Chat) -> Json:
        page = await self._api.read("conversations.replies", channel=thread.id, ts=thread.thread, limit=1)
        return next(iter(page["messages"]), {})


def _names(entries: dict[str, _Entry]) -> dict[str, str]:
    return {key: entry.text for key, entry in entries.items()}
