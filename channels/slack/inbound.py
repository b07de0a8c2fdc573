"""Slack's payloads as `Incoming` events, without I/O."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from channels.errors import MALFORMED
from channels.messages import Chat, Incoming, Quote, Reaction, Sender
from channels.slack.api import Json
from channels.slack.content import LookUp, Shown, string
from channels.slack.emoji import named

_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_SYSTEM_USER = "USLACK"
_TIMESTAMP = re.compile(r"\d{1,16}(\.\d+)?")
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

    def event(self, event: Json, look_up: LookUp) -> Incoming | None:
        subtype = event.get("subtype")
        if subtype == "message_deleted":
            return self._deletion(event, event["deleted_ts"])
        if subtype == "message_changed":
            return self._change(event, look_up)
        if event["type"] == "app_mention" and "edited" in event:
            return None  # its twin is a `message_changed`
        return self.message(event["channel"], event, look_up)

    def message(self, channel: str, message: Json, look_up: LookUp) -> Incoming | None:
        if not self._is_spoken(message) or not (author := _author(message)).id:
            return None
        ts, sender, root = _timestamp(message["ts"]), _named(author, look_up), thread_of(message)
        shown = Shown(message, self.user_id, look_up)
        return self._incoming(
            channel,
            message,
            id=ts,
            sender=sender,
            sent_at=float(ts),
            mentioned=shown.mentions_me,
            quote=self._root(channel, root, message, look_up) if root else None,
            may_continue=len(message.get("text") or "") >= _MAY_BE_CUT,
            cursor=ts,
            chat_name="" if channel.startswith("D") else look_up("channel", channel).get("name", ""),
            **shown.fields,
        )

    def command(self, payload: Json, umbrella: str, look_up: LookUp) -> Incoming:
        """`umbrella` is the one slash command under which the bot's commands live."""
        words = payload.get("text", "").strip()
        if payload["command"] == umbrella:
            text = "/" + (words.removeprefix("/") or "help")
        else:
            text = f"{payload['command']} {words}"
        return self._incoming(
            payload["channel_id"],
            {},
            id=str(payload["trigger_id"]),
            sender=_named(Sender(str(payload["user_id"]), string(payload, "user_name")), look_up),
            text=Shown({"text": text}, self.user_id, look_up).fields["text"],
            sent_at=time.time(),
            mentioned=True,
        )

    def button(self, payload: Json, look_up: LookUp) -> Incoming | None:
        action, message = payload["actions"][0], payload.get("message")
        if not message or "value" not in action:
            return None
        return self._incoming(
            payload["channel"]["id"],
            message,
            kind="button",
            id=_timestamp(action["action_ts"]),
            sender=_named(Sender(str(payload["user"]["id"]), string(payload["user"], "username")), look_up),
            text=str(action["value"]),  # the bot's own command, which Slack leaves as it is
            sent_at=float(action["action_ts"]),
            target=_timestamp(message["ts"]),
            mentioned=True,
        )

    def reaction(self, event: Json, is_bot: bool) -> Reaction | None:
        """None for a workspace's own emoji."""
        name, _, tone = event["reaction"].partition("::skin-tone-")
        if (emoji := named(name, int(tone or 0))).startswith(":"):
            return None
        chat, sender = Chat("slack", event["item"]["channel"]), Sender(event["user"], is_bot=is_bot)
        return Reaction(chat, event["item"]["ts"], sender, emoji, event["type"] == "reaction_added", self.team_id)

    def own_deletion(self, event: Json) -> Incoming | None:
        """Of one of the bot's messages. An upload is known by its file's id."""
        gone = event.get("previous_message") or {}
        is_gone = "deleted_ts" in event or event.get("message", {}).get("subtype") == "tombstone"
        if not (is_gone and self.is_own(gone)):
            return None
        target = string(gone["files"][0], "id") if gone.get("files") else _timestamp(gone["ts"])
        fields = {"id": target, "target": target, "sender": Sender(""), "text": "", "sent_at": time.time()}
        return self._incoming(event["channel"], gone, kind="delete", **fields)

    def _change(self, event: Json, look_up: LookUp) -> Incoming | None:
        message, previous = event["message"], event.get("previous_message") or {}
        if message.get("subtype") == "tombstone":  # a deleted message whose thread lives on
            return self._deletion(event, message["ts"])
        # Unfurls and reply counts change a message too.
        if "edited" not in message or self._wording(message) == self._wording(previous):
            return None
        edited, ts = self.message(event["channel"], {"ts": previous.get("ts"), **message}, look_up), event["ts"]
        return edited and replace(
            edited, kind="edit", id=_timestamp(ts), target=edited.id, sent_at=float(ts), cursor=None
        )

    def _wording(self, message: Json) -> tuple[str | None, str]:
        """`text` lacks the cells of a table."""
        return message.get("text"), Shown(message, self.user_id, lambda subject, name: {}).fields["text"]

    def _deletion(self, event: Json, ts: str) -> Incoming | None:
        gone = event.get("previous_message") or {}
        if not self._is_spoken(gone):
            return None
        return self._incoming(
            event["channel"],
            gone,
            kind="delete",
            id=_timestamp(ts),
            sender=_author(gone),
            text="",
            sent_at=float(_timestamp(event["ts"])),
            target=ts,
        )

    def _is_spoken(self, message: Json) -> bool:
        is_notice = message.get("subtype") not in _SPOKEN_SUBTYPES or message.get("user") == _SYSTEM_USER
        return not is_notice and not self.is_own(message)

    def _root(self, channel: str, ts: str, reply: Json, look_up: LookUp) -> Quote:
        root = look_up("root", f"{channel}/{ts}")
        if root.get("subtype") == "tombstone":
            return Quote(ts)
        if root:
            with suppress(*MALFORMED):
                author, fields = _author(root), Shown(root, self.user_id, look_up).fields
                name = author.name or (look_up("user", author.id).get("name", "") if root.get("user") else "")
                is_mine = self.is_own(root) and not root.get("username")  # under an alias it is someone else's
                return Quote(ts, name, from_me=is_mine, author_id=author.id, **fields)
        parent = string(reply, "parent_user_id")
        return Quote(ts, from_me=parent == self.user_id, author_id=parent, missing=True)

    def _incoming(self, channel: str, message: Json, **fields: Any) -> Incoming:
        thread = thread_of(message)
        # Only the id tells a DM in every payload: `app_mention` and history have no `channel_type`.
        private = channel.startswith("D")
        chat = Chat("slack", channel, thread)
        if private and fields["sender"].avatar:
            fields["sender"] = replace(fields["sender"], avatar="")
        return Incoming(chat, private=private, server=self.team_id, thread_root=thread, **fields)


def thread_of(message: Json) -> str | None:
    """A parent carries its own `ts` as `thread_ts`, yet is in no thread."""
    root = message.get("thread_ts")
    return _timestamp(root) if root and root != message.get("ts") else None


def display_name(profile: Json) -> str:
    return string(profile, "display_name", "real_name", "name")


def is_dated(message: Json) -> bool:
    """Whether its place in history can be told."""
    stamps = [message.get("ts"), *filter(None, map(message.get, ("thread_ts", "latest_reply")))]
    return all(isinstance(ts, str) and _TIMESTAMP.fullmatch(ts) for ts in stamps)


def _timestamp(ts: str) -> str:
    if not _TIMESTAMP.fullmatch(ts):
        raise ValueError("a timestamp is no number")
    return ts


def _author(message: Json) -> Sender:
    author, profile = string(message, "user", "bot_id"), message.get("user_profile") or message.get("bot_profile")
    is_bot = bool(message.get("bot_id")) or message.get("subtype") == "bot_message" or author == "USLACKBOT"
    avatar = string(message.get("icons") or (profile or {}).get("icons") or {}, "image_72", "image_48")
    return Sender(author, string(message, "username") or display_name(profile or {}), is_bot=is_bot, avatar=avatar)


def _named(sender: Sender, look_up: LookUp) -> Sender:
    person = {} if sender.is_bot else look_up("user", sender.id)
    avatar = person.get("avatar") or sender.avatar
    return replace(sender, name=person.get("name") or sender.name, locale=person.get("locale"), avatar=avatar)
