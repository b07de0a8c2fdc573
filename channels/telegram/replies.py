"""What a message replies to, and what it hangs from."""

import logging
from dataclasses import replace

from channels.errors import MALFORMED
from channels.messages import Quote
from channels.telegram.cards import card
from channels.telegram.content import is_blank, origin_sender, read_message, read_shown, sender
from channels.telegram.media import attachments
from channels.telegram.text import Json, name_of, read_text

log = logging.getLogger(__name__)


def replied_to(message: Json, me: Json) -> Quote | None:
    try:
        if not (quote := _whole(message, me)):
            return None
        quote = _narrowed(quote, _excerpt(message))
    except MALFORMED as error:
        log.warning("The message that a Telegram message replies to cannot be read: %r", error)
        quote = Quote("")
    return replace(quote, missing=True) if is_blank(quote) else quote


def topic_opening(message: Json) -> Quote | None:
    match message:
        case {"reply_to_message": {"forum_topic_created": {"is_name_implicit": True}}}:
            return None  # nobody chose that name
        case {"reply_to_message": {"forum_topic_created": {"name": str(title)}} as opening}:
            author = sender(opening)
            return Quote(str(opening["message_id"]), author.name, title=title, author_id=author.id)
    return None


def _whole(message: Json, me: Json) -> Quote | None:
    match message:
        case {"external_reply": elsewhere}:
            # Its id would mean another message here. Its text comes as the excerpt.
            media = {field: value for field, value in elsewhere.items() if field != "origin"}
            author = origin_sender(elsewhere["origin"])
            return replace(read_shown(media, me)[0], author=author.name, author_id=author.id)
        case {"reply_to_story": story}:
            return Quote("", name_of(story["chat"]), author_id=str(story["chat"]["id"]))
        case {"reply_to_message": {"forum_topic_created": _}}:
            return None  # every message in a topic that replies to nothing else replies to the topic's opening
        case {"reply_to_message": replied}:
            quote = read_message(replied, me)[0]
            if replied.get("is_automatic_forward") and quote.forwards:
                return replace(quote.forwards[0], id=quote.id)  # a channel's post, above its comments
            return _service_message(quote, replied, me) if is_blank(quote) else quote
    return None


def _service_message(quote: Quote, message: Json, me: Json) -> Quote:
    match message:
        case {"pinned_message": pinned}:
            shown = read_message(pinned, me)[0]
            return quote if is_blank(shown) else replace(quote, forwards=(shown,))
        case {"new_chat_photo": sizes}:
            return replace(quote, attachments=tuple(attachments({"photo": sizes})))
        case {"new_chat_title": title}:
            return replace(quote, attachments=(card("new chat title", title),))
        case {"new_chat_members": members}:
            return replace(quote, attachments=(card("joined the chat", *map(name_of, members)),))
        case {"left_chat_member": member}:
            return replace(quote, attachments=(card("left the chat", name_of(member)),))
    return quote


def _excerpt(message: Json) -> str:
    """The part that the reply points at, if any."""
    match message:
        case {"quote": excerpt}:
            return read_text(excerpt["text"], excerpt.get("entities"))[0]
        case {"reply_to_checklist_task_id": chosen, "reply_to_message": {"checklist": {"tasks": tasks}}}:
            return next((task["text"] for task in tasks if task["id"] == chosen), "")
        case {"reply_to_poll_option_id": chosen, "reply_to_message": {"poll": {"options": options}}}:
            return next((option["text"] for option in options if option["persistent_id"] == chosen), "")
    return ""


def _narrowed(quote: Quote, excerpt: str) -> Quote:
    """The excerpt is what is asked about, and the rest is its context."""
    if excerpt in ("", quote.text):
        return quote
    if quote.forwards:
        return replace(quote, forwards=(_narrowed(quote.forwards[0], excerpt),))
    context = (card("whole message", quote.text),) if quote.text else ()
    return replace(quote, text=excerpt, markdown=None, attachments=context + quote.attachments)
