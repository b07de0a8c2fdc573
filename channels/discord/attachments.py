"""Describes a message's attachments, and fetches them later, when their signed addresses may have expired."""

from collections.abc import Iterator
from dataclasses import dataclass
from mimetypes import guess_type
from typing import Literal
from urllib.parse import unquote, urlsplit

from channels import network
from channels.discord.api import FILE_TIMEOUT, Api, Payload
from channels.errors import Rejected, RetryLater
from channels.messages import Attachment
from channels.network import network_errors

KINDS: dict[str, Literal["image", "audio", "video"]] = {"image": "image", "audio": "audio", "video": "video"}
SPOILER_PREFIX, SPOILER_FLAG = "SPOILER_", 1 << 3
STILL_STICKERS = {1: "png", 2: "png", 4: "gif"}  # by format; the other one is a vector animation


@dataclass(frozen=True, slots=True)
class Holder:
    """The message to ask for a fresh address. For a forward it is the one that passes it on."""

    channel_id: str
    id: str

    def file(self, file: Payload) -> Attachment:
        mime, name = _mime(file), file["filename"]
        return Attachment(
            KINDS.get(mime.partition("/")[0], "file"),
            name.removeprefix(SPOILER_PREFIX),
            self._ref(file["url"]),
            mime,
            file["size"],
            text="\n".join(filter(None, (file.get("title"), file.get("description")))),
            spoiler=name.startswith(SPOILER_PREFIX) or bool(file.get("flags", 0) & SPOILER_FLAG),
        )

    def media(self, media: Payload, usual: Literal["image", "video", "file"]) -> Attachment:
        """Of an embed or a component. Its `url` is whatever the author chose, so only Discord's copy is fetched."""
        if not (url := media.get("proxy_url")):
            return Attachment("other", usual)
        name = unquote(urlsplit(url).path).rpartition("/")[2] or usual
        mime = _mime(media) or guess_type(name)[0] or ""
        kind = KINDS.get(mime.partition("/")[0], usual)
        return Attachment(kind, name, self._ref(url), mime, text=media.get("description") or "")

    def sticker(self, sticker: Payload, media_url: str) -> Attachment:
        name = sticker["name"]
        if not (extension := STILL_STICKERS.get(sticker.get("format_type", 0))):
            return Attachment("sticker", name, text=name)
        ref = self._ref(f"{media_url}stickers/{sticker['id']}.{extension}")
        return Attachment("sticker", name, ref, f"image/{extension}", text=name)

    def _ref(self, url: str) -> str:
        return f"{self.channel_id} {self.id} {url.replace(' ', '%20')}"


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    if not attachment.ref:
        raise Rejected(f"Discord offers no file for this {attachment.kind}")
    channel_id, message_id, *_, url = attachment.ref.split(" ")  # stored ones may also have the file's id
    try:
        return await _fetch(url, limit)
    except Rejected:
        for fresh in _addresses(await api.message(channel_id, message_id)):
            if fresh.partition("?")[0] == url.partition("?")[0]:
                return await _fetch(fresh, limit)
        raise


def _mime(file: Payload) -> str:
    return str(file.get("content_type") or "").partition(";")[0]


def _addresses(part: object) -> Iterator[str]:
    """Those on Discord's own servers, anywhere in a message."""
    if isinstance(part, dict):
        if address := part.get("url" if "filename" in part else "proxy_url"):
            yield address
        part = list(part.values())
    if isinstance(part, list):
        for inner in part:
            yield from _addresses(inner)


async def _fetch(url: str, limit: int) -> bytes:
    """Outside the SDK, which cannot stop early."""
    with network_errors("Discord"):
        async with network.session(timeout=FILE_TIMEOUT) as http, http.get(url, allow_redirects=False) as response:
            if response.status != 200:
                passing = response.status == 429 or response.status >= 500
                raise (RetryLater if passing else Rejected)(f"Discord's file server answered {response.status}")
            return await network.read_up_to(response, limit)
