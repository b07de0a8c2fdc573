"""Turns raw updates into events. `me` is the bot's own user, from `getMe`."""

import re
import time
from dataclasses import dataclass, replace

from channels.messages import Attachment, Chat, Incoming, Quote, Sender
from channels.telegram.markdown import as_markdown
from channels.telegram.media import attachments
from channels.telegram.text import Json, read_text

UPDATE_TYPES = ["message", "edited_message", "callback_query", "stopped_message_generation"]

COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?!\S)", re.ASCII)
# Clients cut a long paste at a break somewhere before the limit of 4,096.
NEAR_LIMIT = 3500


@dataclass(frozen=True, slots=True)
class Move:
    """A group became a supergroup."""

    old: Chat
    new: Chat


def read_update(update: Json, me: Json) -> Incoming | Move | None:
    # Only a real message has an id that is all digits, so nothing else is ever quoted by mistake.
    update_key = f"update:{update['update_id']}"
    match update:
        case {"message": {"migrate_to_chat_id": new, "chat": {"id": old}}}:
            return Move(_chat(old), _chat(new))
        case {"message": {"migrate_from_chat_id": old, "chat": {"id": new}}}:
            return Move(_chat(old), _chat(new))
        case {"message": message}:
            # Ephemeral messages all have the id 0.
            return _message(message, str(message["message_id"] or update_key), me)
        case {"edited_message": message} if event := _message(message, update_key, me):
            edited_at = message.get("edit_date", event.sent_at)
            return replace(event, kind="edit", target=str(message["message_id"]), sent_at=edited_at)
        case {"callback_query": {"id": press_id, "from": user, "message": message, "data": command}}:
            return Incoming(
                _chat_of(message),
                f"press:{press_id}",
                _person(user),
                command,
                time.time(),
                kind="button",
                target=str(message["message_id"]),
                private=_is_private(message),
                mentioned=True,
            )
        case {"stopped_message_generation": {"chat": chat} as stop}:
            # Drafts exist only in private chats, and such a chat has its person's id and name.
            place = _chat(chat["id"], stop.get("message_thread_id"))
            return Incoming(place, update_key, _person(chat), "/stop", time.time(), private=True, mentioned=True)
    return None


def _message(message: Json, event_id: str, me: Json) -> Incoming | None:
    text, mentioned = read_text(message, me)
    files = tuple(attachments(message))
    if not (text or mentioned or files):
        if "rich_message" not in message:
            return None  # a service message: someone joined, a pin, a new title
        files = (Attachment("other", "rich message"),)
    private = _is_private(message)
    if command := COMMAND.match(text):
        name, addressee = command.groups()
        if not addressee:
            mentioned |= private
        elif addressee.lower() == me["username"].lower():
            text, mentioned = name + text[command.end() :], True
        elif not private:
            return None
    return Incoming(
        _chat_of(message),
        event_id,
        _sender(message),
        text,
        message["date"],
        private=private,
        mentioned=mentioned,
        quote=_quote(message, me),
        attachments=files,
        markdown=None if private else as_markdown(message),
        may_continue="media_group_id" in message or len(message.get("text", "")) >= NEAR_LIMIT,
    )


def _chat(chat_id: int, topic: int | None = None) -> Chat:
    return Chat("telegram", str(chat_id), str(topic) if topic else None)


def _chat_of(message: Json) -> Chat:
    # A plain reply chain has a thread id too, in General as well, but sending to that id fails.
    return _chat(message["chat"]["id"], message["message_thread_id"] if message.get("is_topic_message") else None)


def _is_private(message: Json) -> bool:
    return bool(message["chat"]["type"] == "private")


def _person(user: Json) -> Sender:
    name = f"{user.get('first_name', '')} {user.get('last_name', '')}".strip()
    return Sender(str(user["id"]), name, user.get("language_code"), user.get("is_bot", False))


def _sender(message: Json) -> Sender:
    # Someone who posts as the group or a channel has a placeholder bot in `from`.
    if chat := message.get("sender_chat"):
        name = message.get("author_signature") or chat.get("title", "")
        return Sender(str(chat["id"]), name, is_bot=message.get("is_automatic_forward", False))
    return _person(message["from"]) if "from" in message else Sender("")


def _quote(message: Json, me: Json) -> Quote | None:
    excerpt = message.get("quote", {}).get("text")
    replied = message.get("reply_to_message")
    # Every message in a topic that replies to nothing else replies to the topic's opening.
    if not replied or "forum_topic_created" in replied:
        return Quote("", text=excerpt) if excerpt else None  # an excerpt from another chat
    author = _sender(replied)
    text = excerpt or read_text(replied, me)[0]
    return Quote(str(replied["message_id"]), author.name, text, from_me=author.id == str(me["id"]))
