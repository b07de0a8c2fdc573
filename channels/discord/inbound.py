"""Turns Discord's payloads into `Incoming` events. No I/O."""

import re
import time
from dataclasses import replace
from datetime import datetime
from typing import Any

from channels.discord.api import Payload, time_of
from channels.discord.attachments import attachments_of
from channels.discord.directory import Directory, Place
from channels.discord.markdown import as_markdown
from channels.messages import Incoming, Quote, Sender

WRITTEN_TYPES = (0, 19, 20, 23)  # plain, reply and two kinds of answer to a command; the rest are system notices
SLASH_COMMAND, BUTTON_PRESS = 2, 3
MARKUP = re.compile(r"<(?P<sigil>@[!&]?|#|a?(?P<emoji>:\w+:))(?P<id>\d+)>(?P<space> ?)")


class Reader:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    def is_from_others(self, message: Payload) -> bool:
        return message.get("type") in WRITTEN_TYPES and message["author"]["id"] != self._directory.bot_id

    def message(self, message: Payload, place: Place) -> Incoming:
        return _event(
            place,
            id=message["id"],
            sender=_sender(message["author"], message.get("member"), is_webhook="webhook_id" in message),
            text=(text := self._text(message)),
            markdown=as_markdown(text) if place.server else None,
            sent_at=time_of(message["id"]),
            mentioned=any(map(self._is_own_mention, MARKUP.finditer(message["content"]))),
            quote=self._quote(message),
            attachments=attachments_of(message),
            cursor=message["id"],
        )

    def edit(self, message: Payload, place: Place) -> Incoming:
        """Pins and link previews leave the time of the edit alone, so they at most repeat an event."""
        edited_at = datetime.fromisoformat(message["edited_timestamp"]).timestamp()
        return replace(
            self.message(message, place),
            kind="edit",
            id=f"{message['id']}:{edited_at:.6f}",
            target=message["id"],
            sent_at=edited_at,
            cursor=None,
        )

    def deletion(self, message: Payload, place: Place) -> Incoming:
        gone = message["id"]
        return _event(place, kind="delete", id=gone, target=gone, sender=Sender(""), text="", sent_at=time.time())

    def interaction(self, interaction: Payload, place: Place) -> Incoming:
        data, member = interaction["data"], interaction.get("member")
        sender = _sender(member["user"] if member else interaction["user"], member)
        event = _event(
            place,
            id=interaction["id"],
            sender=replace(sender, locale=interaction.get("locale")),
            text="",
            sent_at=time_of(interaction["id"]),
            mentioned=True,
        )
        if interaction["type"] == BUTTON_PRESS:
            return replace(event, kind="button", text=data["custom_id"], target=interaction["message"]["id"])
        arguments = (str(option.get("value", "")) for option in data.get("options", ()))
        return replace(event, text=" ".join((f"/{data['name']}", *arguments)))

    def _quote(self, message: Payload) -> Quote | None:
        if quoted := message.get("referenced_message"):
            author = quoted["author"]
            return Quote(quoted["id"], _name(author), self._text(quoted), author["id"] == self._directory.bot_id)
        # As a quote, forwarded text cannot pass for the sender's own words or commands.
        if forwarded := message.get("message_snapshots"):
            return Quote(message["message_reference"]["message_id"], text=self._text(forwarded[0]["message"]))
        return None

    def _is_own_mention(self, markup: re.Match[str]) -> bool:
        own = markup["id"] == self._directory.bot_id or markup["id"] in self._directory.own_roles
        return own and markup["sigil"].startswith("@")

    def _text(self, message: Payload) -> str:
        def readable(markup: re.Match[str]) -> str:
            if self._is_own_mention(markup):
                return ""
            name = markup["emoji"] or self._mentioned_name(markup["sigil"], markup["id"], message)
            return name + markup["space"] if name else markup[0]

        return MARKUP.sub(readable, message["content"]).strip()

    def _mentioned_name(self, sigil: str, target: str, message: Payload) -> str | None:
        if sigil == "#":
            name = place.name if (place := self._directory.places.get(target)) else None
        elif sigil == "@&":
            name = self._directory.role_names.get(target)
        else:
            name = next((_name(user) for user in message.get("mentions", ()) if user["id"] == target), None)
        return name and sigil[0] + name


def _event(place: Place, **facts: Any) -> Incoming:
    # A thread shares its id with the message that it was opened from.
    return Incoming(
        place.chat, private=place.server is None, server=place.server, thread_root=place.chat.thread, **facts
    )


def _name(user: Payload) -> str:
    return str(user.get("global_name") or user["username"])


def _sender(user: Payload, member: Payload | None, is_webhook: bool = False) -> Sender:
    member = member or {}
    return Sender(
        user["id"],
        member.get("nick") or _name(user),
        is_bot=is_webhook or user.get("bot", False),
        roles=tuple(member.get("roles", ())),
    )
