"""What a message carries besides its text."""

from collections.abc import Iterator
from typing import Any, Literal

from channels.messages import Attachment
from channels.telegram.cards import CARDS, buttons, card
from channels.telegram.text import Json

Kind = Literal["image", "audio", "file", "video"]

# Models scale anything larger down, so the bytes would be wasted.
LONGEST_PHOTO_SIDE = 1600

# Field -> kind, and the name and type to assume. An animation also fills `document`, so the first match counts.
FILES: dict[str, tuple[Kind, str, str]] = {
    "photo": ("image", "photo.jpg", "image/jpeg"),
    "voice": ("audio", "voice.ogg", "audio/ogg"),
    "voice_note": ("audio", "voice.ogg", "audio/ogg"),
    "audio": ("audio", "audio.mp3", "audio/mpeg"),
    "animation": ("video", "animation.mp4", "video/mp4"),
    "video": ("video", "video.mp4", "video/mp4"),
    "video_note": ("video", "video.mp4", "video/mp4"),
    "live_photo": ("video", "live_photo.mp4", "video/mp4"),
    "document": ("file", "file", ""),
}
DOCUMENT_KINDS: dict[str, Kind] = {"image": "image", "audio": "audio", "video": "video"}


def attachments(holder: Json) -> Iterator[Attachment]:
    """The holder is a message, a reply to another chat, a rich block or a poll's media. All name their parts alike."""
    spoiler = bool(holder.get("has_media_spoiler") or holder.get("has_spoiler"))
    if still := holder.get("live_photo", {}).get("photo"):
        yield _file("photo", still, spoiler)
    elif field := next((field for field in FILES if field in holder), None):
        yield _file(field, holder[field], spoiler)
    elif "sticker" in holder:
        yield _sticker(holder["sticker"])
    elif "story" in holder:
        yield Attachment("other", "story")  # a bot gets only its id
    elif holder.get("type") == "preview":
        yield Attachment("other", "paid media")  # not bought
    if field := next((field for field in CARDS if field in holder), None):
        yield card(field.replace("_", " "), *CARDS[field](holder[field]))
    for part in _inner_holders(holder):
        yield from attachments(part)
    yield from _trimmings(holder)


def _inner_holders(holder: Json) -> list[Json]:
    match holder:
        case {"poll": poll}:
            options = [option.get("media", {}) for option in poll["options"]]
            return [poll.get("media", {}), *options, poll.get("explanation_media", {})]
        case {"game": inner} | {"rich_message": inner}:
            return [inner]
        case {"paid_media": {"paid_media": parts}} | {"blocks": parts} | {"items": parts}:
            return list(parts)
    return []


def _trimmings(holder: Json) -> Iterator[Attachment]:
    # Of a link's preview, a bot gets only the address. It need not be in the text.
    preview = holder.get("link_preview_options") or holder.get("link") or {}
    if (url := preview.get("url")) and not preview.get("is_disabled") and url not in holder.get("text", ""):
        yield Attachment("preview", "link", text=url)
    if "reply_markup" in holder:
        yield card("buttons", *buttons(holder["reply_markup"]))
    if "via_bot" in holder:
        yield card("sent via", f"@{holder['via_bot']['username']}")


def _file(field: str, content: Any, spoiler: bool) -> Attachment:
    file = _best_size(content) if field == "photo" else content
    kind, name, mime = FILES[field]
    name, mime = file.get("file_name") or name, file.get("mime_type", mime)
    if field == "document":
        kind = DOCUMENT_KINDS.get(mime.partition("/")[0], kind)
    title = " — ".join(file[key] for key in ("performer", "title") if key in file)
    return Attachment(kind, name, file["file_id"], mime, file.get("file_size"), title, spoiler)


def _sticker(sticker: Json) -> Attachment:
    still = sticker.get("thumbnail", {}) if sticker.get("is_animated") or sticker.get("is_video") else sticker
    ref, emoji = still.get("file_id", ""), sticker.get("emoji", "")
    return Attachment("sticker", "sticker.webp", ref, "image/webp", still.get("file_size"), emoji)


def _best_size(sizes: list[Json]) -> Json:
    def side(size: Json) -> int:
        return int(max(size["width"], size["height"]))

    return max((size for size in sizes if side(size) <= LONGEST_PHOTO_SIDE), key=side, default=min(sizes, key=side))
