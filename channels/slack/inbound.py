"""Slack's payloads as `Incoming` events, without I/O. `Directory` then adds names and makes the text readable."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from channels.messages import Attachment, Chat, Incoming, Quote, Sender
from channels.slack.api import Json
from channels.slack.markup import without_mention

_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_MEDIA: dict[str, Literal["image", "audio", "video"]] = {"image": "image", "audio": "audio", "video": "video"}
# Slack's clients cut a long paste into messages of up to 4,000 characters.
_MAY_BE_CUT = 3500


@dataclass(frozen=True, slots=True)
class Inbound:
    """Reads payloads as one bot in one workspace sees them."""

    user_id: str
    bot_id: str
    team_id: str

    def is_own(self, message: Json) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id

    def event(self, event: Json) -> Incoming | None:
        subtype = event.get("subtype")
        if subtype == "message_deleted":
            return self._deletion(event, event["deleted_ts"])
        if subtype == "message_changed":
            return self._change(event)
        if event["type"] == "app_mention" and "edited" in event:
            return None  # its twin is a `message_changed`
        return self.message(event["channel"], event)

    def message(self, channel: str, message: Json) -> Incoming | None:
        if not self._is_spoken(message):
            return None
        text = message.get("text") or ""
        addressed = without_mention(text, self.user_id)
        return self._incoming(
            channel,
            message,
            id=message["ts"],
            sender=_sender(message),
            text=addressed,
            sent_at=float(message["ts"]),
            mentioned=addressed != text,
            quote=self._quote(message),
            attachments=tuple(map(_attachment, message.get("files", ()))),
            may_continue=len(text) >= _MAY_BE_CUT,
            cursor=message["ts"],
        )

    def command(self, payload: Json, umbrella: str) -> Incoming:
        """`umbrella` is the one slash command under which the bot's commands live."""
        words = payload.get("text", "").strip()
        if payload["command"] == umbrella:
            text = "/" + (words.removeprefix("/") or "help")
        else:
            text = f"{payload['command']} {words}"
        return self._incoming(
            payload["channel_id"],
            {},
            id=payload["trigger_id"],
            sender=Sender(payload["user_id"], payload.get("user_name", "")),
            text=text,
            sent_at=time.time(),
            mentioned=True,
        )

    def button(self, payload: Json) -> Incoming | None:
        action, message = payload["actions"][0], payload.get("message")
        if not message or "value" not in action:
            return None
        return self._incoming(
            payload["channel"]["id"],
            message,
            kind="button",
            id=action["action_ts"],
            sender=Sender(payload["user"]["id"], payload["user"].get("username", "")),
            text=action["value"],
            sent_at=float(action["action_ts"]),
            target=message["ts"],
            mentioned=True,
        )

    def _change(self, event: Json) -> Incoming | None:
        message = event["message"]
        if message.get("subtype") == "tombstone":  # a deleted message whose thread lives on
            return self._deletion(event, message["ts"])
        # Unfurls and reply counts change a message too.
        if "edited" not in message or message.get("text") == event.get("previous_message", {}).get("text"):
            return None
        edited = self.message(event["channel"], message)
        return edited and replace(
            edited, kind="edit", id=event["ts"], target=edited.id, sent_at=float(event["ts"]), cursor=None
        )

    def _deletion(self, event: Json, ts: str) -> Incoming | None:
        gone = event.get("previous_message") or {}
        if not self._is_spoken(gone):
            return None
        return self._incoming(
            event["channel"],
            gone,
            kind="delete",
            id=ts,
            sender=_sender(gone),
            text="",
            sent_at=float(event["ts"]),
            target=ts,
        )

    def _is_spoken(self, message: Json) -> bool:
        return message.get("subtype") in _SPOKEN_SUBTYPES and not self.is_own(message)

    def _quote(self, message: Json) -> Quote | None:
        if root := thread_of(message):
            return Quote(root, from_me=message.get("parent_user_id") == self.user_id)
        for shared in message.get("attachments", ()):
            if shared.get("is_share"):
                return Quote(shared.get("ts", ""), shared.get("author_name", ""), shared.get("text", ""))
        return None

    def _incoming(self, channel: str, message: Json, **fields: Any) -> Incoming:
        thread = thread_of(message)
        # Only the id tells a DM in every payload: `app_mention` and history have no `channel_type`.
        private = channel.startswith("D")
        chat = Chat("slack", channel, thread)
        return Incoming(chat, private=private, server=self.team_id, thread_root=thread, **fields)


def thread_of(message: Json) -> str | None:
    """A parent carries its own `ts` as `thread_ts`, yet is in no thread."""
    root: str | None = message.get("thread_ts")
    return None if root == message.get("ts") else root


def display_name(profile: Json) -> str:
    return profile.get("display_name") or profile.get("real_name") or profile.get("name") or ""


def _sender(message: Json) -> Sender:
    author = message.get("user") or message.get("bot_id") or ""
    name = message.get("username") or display_name(message.get("user_profile") or message.get("bot_profile") or {})
    return Sender(author, name, is_bot=bool(message.get("bot_id")) or author == "USLACKBOT")


def _attachment(file: Json) -> Attachment:
    name, mime = file.get("name") or file.get("title") or "file", file.get("mimetype") or ""
    url = file.get("url_private_download") or file.get("url_private")
    # The URL of an external file is its owner's choice, and must never get the token.
    if not url or file.get("is_external"):
        return Attachment("other", name)
    return Attachment(_MEDIA.get(mime.partition("/")[0], "file"), name, url, mime, file.get("size"))
