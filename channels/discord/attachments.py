"""Describes a message's attachments, and fetches them later, when their signed addresses may have expired."""

from typing import Literal

import aiohttp

from channels import network
from channels.discord.api import FILE_TIMEOUT, Api, Payload, network_errors
from channels.errors import Rejected, RetryLater
from channels.messages import Attachment

KINDS: dict[str, Literal["image", "audio", "video"]] = {"image": "image", "audio": "audio", "video": "video"}


def attachments_of(message: Payload) -> tuple[Attachment, ...]:
    found = [_describe(file, message) for file in _files(message)]
    found += [Attachment("sticker", sticker["name"]) for sticker in message.get("sticker_items", ())]
    if "poll" in message:
        found.append(Attachment("other", "poll"))
    return tuple(found)


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    if not attachment.ref:
        raise Rejected(f"Discord offers no file for this {attachment.kind}")
    channel_id, message_id, file_id, url = attachment.ref.split(" ", 3)
    try:
        return await _fetch(url, limit)
    except Rejected:
        path = "/channels/{channel_id}/messages/{message_id}"
        for file in _files(await api.call("GET", path, channel_id=channel_id, message_id=message_id)):
            if file["id"] == file_id:
                return await _fetch(file["url"], limit)
        raise


def _files(message: Payload) -> list[Payload]:
    parts = (message, *(forwarded["message"] for forwarded in message.get("message_snapshots", ())))
    return [file for part in parts for file in part.get("attachments", ())]


def _describe(file: Payload, message: Payload) -> Attachment:
    mime = file.get("content_type", "").partition(";")[0]
    ref = f"{message['channel_id']} {message['id']} {file['id']} {file['url']}"
    return Attachment(KINDS.get(mime.partition("/")[0], "file"), file["filename"], ref, mime, file["size"])


async def _fetch(url: str, limit: int) -> bytes:
    """Outside the SDK, which cannot stop early."""
    data = bytearray()
    with network_errors():
        async with (
            aiohttp.ClientSession(connector=network.connector(), timeout=FILE_TIMEOUT) as session,
            session.get(url) as response,
        ):
            if not response.ok:
                passing = response.status == 429 or response.status >= 500
                raise (RetryLater if passing else Rejected)(f"Discord's file server answered {response.status}")
            while len(data) <= limit and (chunk := await response.content.readany()):
                data += chunk
    return bytes(data)
