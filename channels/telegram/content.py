"""What a message shows, and who wrote it. Own, replied-to and forwarded messages are all read here."""

import logging
import re
from dataclasses import replace

from channels.errors import MALFORMED
from channels.messages import Attachment, Content, Quote, Sender
from channels.telegram import rich
from channels.telegram.markdown import as_markdown
from channels.telegram.media import attachments
from channels.telegram.sdk import Message
from channels.telegram.text import Json, name_of, read_text

log = logging.getLogger(__name__)

KNOWN_FIELDS = {field.alias or name for name, field in Message.model_fields.items()}
# What a payload of an unforeseen shape raises.


def read_message(message: Json, me: Json) -> tuple[Quote, bool]:
    """The message, and whether its sender mentions the bot in it."""
    shown, mentioned = read_shown(message, me)
    if origin := message.get("forward_origin"):
        shown = written_by(origin_sender(origin), replace(shown, missing=is_blank(shown)), me)
        shown, mentioned = Quote("", forwards=(shown,)), False
    return written_by(sender(message), replace(shown, id=str(message["message_id"])), me), mentioned


def written_by(author: Sender, quote: Quote, me: Json) -> Quote:
    return replace(quote, author=author.name, author_id=author.id, from_me=author.id == str(me["id"]))


def read_shown(message: Json, me: Json) -> tuple[Quote, bool]:
    """Without an id or an author. A part that cannot be read is marked as such, and spoils nothing else."""
    text, markdown, mentioned, files = "", None, False, []
    try:
        text, markdown, mentioned = _words(message, me)
        for file in attachments(message):
            files.append(file)
    except MALFORMED as error:
        log.warning("Part of a Telegram message cannot be read: %r", error)
        files.append(Attachment("other", "message"))
    if not (text or mentioned or files):
        # Otherwise it would pass for a service message, and get no answer at all.
        unread = [field for field in message if field == "rich_message" or field not in KNOWN_FIELDS]
        files = [Attachment("other", field.replace("_", " ")) for field in unread[:1]]
    return Quote("", text=text, markdown=markdown, attachments=tuple(files)), mentioned


def is_blank(content: Content) -> bool:
    return not (content.text or content.attachments or content.forwards)


def is_private(message: Json) -> bool:
    return bool(message["chat"]["type"] == "private")


def person(user: Json) -> Sender:
    return Sender(str(user["id"]), name_of(user), user.get("language_code"), user.get("is_bot", False))


def sender(message: Json) -> Sender:
    # Someone who posts as the group or a channel has a placeholder bot in `from`.
    if chat := message.get("sender_chat"):
        name = message.get("author_signature") or name_of(chat)
        return Sender(str(chat["id"]), name, is_bot=message.get("is_automatic_forward", False))
    return person(message["from"]) if "from" in message else Sender("")


def origin_sender(origin: Json) -> Sender:
    party = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    name, signature = name_of(party) or origin.get("sender_user_name", ""), origin.get("author_signature")
    return Sender(str(party.get("id", "")), f"{name} ({signature})" if signature else name)


def _words(message: Json, me: Json) -> tuple[str, str | None, bool]:
    """The text, its Markdown, and whether it mentions the bot."""
    relayable = message.get("chat", {}).get("type") != "private"  # only rooms need the Markdown
    if "rich_message" in message:
        blocks = message["rich_message"]["blocks"]
        text, mentions = re.subn(rf"(?i)(?<!\S)@{me['username']}\b ?", "", rich.PLAIN.blocks(blocks))
        return text.strip(), rich.MARKDOWN.blocks(blocks) if relayable else None, mentions > 0
    text = str(message.get("text") or message.get("caption") or "")
    text, mentioned = read_text(text, message.get("entities") or message.get("caption_entities"), me)
    return text, as_markdown(message) if relayable else None, mentioned
