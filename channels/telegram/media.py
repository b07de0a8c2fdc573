"""What a message carries besides its text."""

from collections.abc import Iterator
from typing import Literal

from channels.messages import Attachment
from channels.telegram.text import Json

Kind = Literal["image", "audio", "file", "video", "sticker"]

# Models scale anything larger down, so the bytes would be wasted.
LONGEST_PHOTO_SIDE = 1600

# Field -> kind, and the name and type to assume. An animation also fills `document`, so the first match counts.
FILES: dict[str, tuple[Kind, str, str]] = {
    "photo": ("image", "photo.jpg", "image/jpeg"),
    "voice": ("audio", "voice.ogg", "audio/ogg"),
    "voice_note": ("audio", "voice.ogg", "audio/ogg"),
    "audio": ("audio", "audio.mp3", "audio/mpeg"),
    "sticker": ("sticker", "sticker", ""),
    "animation": ("video", "animation.mp4", "video/mp4"),
    "video": ("video", "video.mp4", "video/mp4"),
    "video_note": ("video", "video.mp4", "video/mp4"),
    "live_photo": ("video", "live_photo.mp4", "video/mp4"),
    "document": ("file", "file", ""),
}
DOCUMENT_KINDS: dict[str, Kind] = {"image": "image", "audio": "audio", "video": "video"}
UNREADABLE = ("poll", "location", "contact", "dice", "game", "story", "checklist", "paid_media", "invoice", "giveaway")


def attachments(holder: Json) -> Iterator[Attachment]:
    """The holder is a message or one of its rich blocks, which name their media alike."""
    if field := next((field for field in FILES if field in holder), None):
        yield _file(field, _best_size(holder[field]) if field == "photo" else holder[field])
    elif field := next((field for field in UNREADABLE if field in holder), None):
        yield Attachment("other", field.replace("_", " "))
    rich = holder.get("rich_message", holder)
    for block in rich.get("blocks") or rich.get("items") or ():
        yield from attachments(block)


def _file(field: str, file: Json) -> Attachment:
    kind, name, mime = FILES[field]
    mime = file.get("mime_type", mime)
    if field == "document":
        kind = DOCUMENT_KINDS.get(mime.partition("/")[0], kind)
    name = file.get("file_name") or file.get("emoji") or name
    return Attachment(kind, name, file["file_id"], mime, file.get("file_size"))


def _best_size(sizes: list[Json]) -> Json:
    def side(size: Json) -> int:
        return int(max(size["width"], size["height"]))

    return max((size for size in sizes if side(size) <= LONGEST_PHOTO_SIDE), key=side, default=min(sizes, key=side))
