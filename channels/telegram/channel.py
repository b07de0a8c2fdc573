"""Telegram behind the channel contract."""

import asyncio
import contextlib
import io
import math
import zipfile
from pathlib import PureWindowsPath

from channels.contract import Capabilities, Channel, Host, Rate
from channels.errors import Rejected
from channels.messages import Attachment, Bubble, Chat, Outgoing, Upload
from channels.reactions import bare
from channels.telegram.polling import Poller
from channels.telegram.reactions import SPELLINGS
from channels.telegram.render import TelegramRenderer
from channels.telegram.sdk import BufferedInputFile
from channels.telegram.spec import TelegramKeys
from channels.telegram.text import Json
from channels.telegram.transport import Transport

PHOTO_TYPES, LARGEST_PHOTO = ("image/jpeg", "image/png"), 10_000_000
UPLOAD_METHODS = {
    "photo": "sendPhoto",
    "animation": "sendAnimation",
    "video": "sendVideo",
    "voice": "sendVoice",
    "document": "sendDocument",
}
COVERABLE = {"image/gif": "animation", "video/mp4": "video", "image/webp": "photo"}  # besides PHOTO_TYPES
# Telegram asks for a message a second in each chat, and tolerates short bursts.
CHAT_RATE = Rate(3, 3)
SUPERGROUPS = -(10**12)


class TelegramChannel(Channel):
    name = "telegram"
    capabilities = Capabilities(
        ordered_ids=True,
        private_rates=(CHAT_RATE,),
        group_rates=(CHAT_RATE, Rate(20, 60)),
        overall_rates=(Rate(30, 1),),
        preview_interval=1.0,  # drafts and typing share 40 calls in 30 s
        drafts=True,
        typing_lasts=5,
        upload_limit=50_000_000,
        covers_files=True,
        most_reactions=1,
    )

    def __init__(self, keys: TelegramKeys) -> None:
        self.renderer = TelegramRenderer(keys.rich)
        self._transport = Transport(keys)

    async def listen(self, host: Host) -> None:
        await Poller(self._transport, host).run()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        method = "sendRichMessage" if _is_rich(message.bubble) else "sendMessage"
        sent = await self._transport.call(method, **_envelope(chat, message), **self._lasting_content(message.bubble))
        return str(sent["message_id"])

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        content = self._lasting_content(message.bubble) | _keyboard(message)
        await self._change("editMessageText", chat, message_id, "message is not modified", content)

    async def delete(self, chat: Chat, message_id: str) -> None:
        await self._change("deleteMessage", chat, message_id, "message to delete not found", {})

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        async def send_as(kind: str, file: Upload) -> str:
            fields = {kind: BufferedInputFile(file.data, file.name), "caption": caption, **_envelope(chat, message)}
            if file.voice and kind == "voice":
                fields["duration"] = math.ceil(file.voice.seconds)
            elif file.voice:
                fields["disable_content_type_detection"] = True  # or Telegram may make it a voice note again
            elif file.spoiler and kind != "document":
                fields["has_spoiler"] = True
            return str((await self._transport.upload(UPLOAD_METHODS[kind], **fields))["message_id"])

        caption = self.renderer.literal(message.bubble.text).text
        if kind := _media_kind(file):
            with contextlib.suppress(Rejected):  # its dimensions may not do for a photo, or the chat bars voice notes
                return await send_as(kind, file)
        if file.spoiler and file.mime.startswith(("image/", "video/")):
            file = await asyncio.to_thread(_zipped, file)  # a document cannot be covered, and shows a thumbnail
        return await send_as("document", file)

    def reaction_for(self, emoji: str) -> str | None:
        return bare(emoji) if bare(emoji) in SPELLINGS else None

    async def react(self, chat: Chat, message_id: str, reaction: str, added: bool = True) -> None:
        shown = [{"type": "emoji", "emoji": reaction}] if added else []
        await self._change("setMessageReaction", chat, message_id, "MESSAGE_NOT_MODIFIED", {"reaction": shown})

    async def draft(self, chat: Chat, draft_id: int, bubble: Bubble) -> None:
        method = "sendRichMessageDraft" if _is_rich(bubble) else "sendMessageDraft"
        await self._transport.call(method, draft_id=draft_id, can_stop=True, **_place(chat), **self._content(bubble))

    async def typing(self, chat: Chat, reply_to: str | None, active: bool = True) -> None:
        if active:
            await self._transport.call("sendChatAction", action="typing", **_place(chat))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await self._transport.download(attachment.ref, limit)

    def link(self, chat: Chat, server: str | None, message_id: str) -> str | None:
        """Only supergroups have links, and the Bot API numbers those from `SUPERGROUPS` downwards."""
        if (group := SUPERGROUPS - int(chat.id)) <= 0 or not message_id.isdecimal():
            return None
        return "/".join(filter(None, (f"https://t.me/c/{group}", chat.thread, message_id)))

    async def close(self) -> None:
        await self._transport.close()

    def _content(self, bubble: Bubble) -> Json:
        if _is_rich(bubble):
            return bubble.extra
        if bubble.extra:
            return {"text": bubble.text, **bubble.extra}
        # Telegram finds usernames in plain text too, and would notify their owners.
        return {"text": self.renderer.literal(bubble.text).text}

    def _lasting_content(self, bubble: Bubble) -> Json:
        return self._content(bubble) | ({} if _is_rich(bubble) else {"link_preview_options": {"is_disabled": True}})

    async def _change(self, method: str, chat: Chat, message_id: str, already_done: str, fields: Json) -> None:
        try:
            await self._transport.call(method, chat_id=chat.id, message_id=message_id, **fields)
        except Rejected as error:
            if already_done not in str(error):
                raise


def _media_kind(file: Upload) -> str | None:
    """None for what goes as a document."""
    if file.voice:
        return "voice"
    kind = "photo" if file.mime in PHOTO_TYPES else COVERABLE.get(file.mime) if file.spoiler else None
    return None if kind == "photo" and len(file.data) > LARGEST_PHOTO else kind


def _zipped(file: Upload) -> Upload:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(PureWindowsPath(file.name).name, file.data)  # it knows both kinds of slash
    return Upload(f"{file.name}.zip", "application/zip", packed.getvalue())


def _place(chat: Chat) -> Json:
    return {"chat_id": chat.id, "message_thread_id": chat.thread}


def _envelope(chat: Chat, message: Outgoing) -> Json:
    fields = _place(chat) | _keyboard(message)
    if message.silent:
        fields["disable_notification"] = True
    if message.reply_to and message.reply_to.isdecimal() and int(message.reply_to) < 2**31:
        fields["reply_parameters"] = {"message_id": int(message.reply_to), "allow_sending_without_reply": True}
    return fields


def _keyboard(message: Outgoing) -> Json:
    row = [{"text": button.label, "callback_data": button.command} for button in message.buttons]
    return {"reply_markup": {"inline_keyboard": [row]}} if row else {}


def _is_rich(bubble: Bubble) -> bool:
    return "rich_message" in bubble.extra
