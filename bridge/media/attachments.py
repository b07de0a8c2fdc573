"""Reads a turn's attachments into what the model can take, and says plainly what could not be read."""

import asyncio
import logging
from dataclasses import dataclass, field

from bridge.agent.messages import BYTES_PER_TOKEN, FileRef
from bridge.agent.request import MOST_IMAGES
from bridge.config.settings import Settings
from bridge.media.documents import Unreadable, read_document
from bridge.media.pictures import image_type
from bridge.media.speech import LocalTranscriber, RemoteTranscriber, SpeechError
from bridge.platforms import Platform
from bridge.secrets import storable
from bridge.storage import files
from bridge.storage.database import Database
from bridge.turns.turn import Turn
from channels.backoff import Backoff
from channels.bubbles import escape
from channels.errors import Rejected, SendError
from channels.messages import Attachment, Upload

log = logging.getLogger(__name__)

MOST_FILES = MOST_IMAGES
MOST_CHARACTERS = 200_000
IMAGE_TOKENS = 1000
DOWNLOAD_ATTEMPTS = 5

Transcriber = RemoteTranscriber | LocalTranscriber


class _Skipped(Exception):
    """Its argument is the key of the phrase that says why."""


@dataclass
class Media:
    speech: list[str] = field(default_factory=list)
    files: list[FileRef] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class AttachmentReader:
    def __init__(self, db: Database, settings: Settings, transcriber: Transcriber | None) -> None:
        self._db, self._settings, self.transcriber = db, settings, transcriber

    async def read(self, platform: Platform, turn: Turn, *, vision: bool, context_tokens: int) -> Media:
        media = Media()
        attachments = [file for request in turn.requests if not request.overheard for file in request.event.attachments]
        documents = sum(file.kind == "file" for file in attachments[:MOST_FILES]) or 1
        room = min(MOST_CHARACTERS, context_tokens * BYTES_PER_TOKEN // 2) // documents
        for index, attachment in enumerate(attachments):
            try:
                if index >= MOST_FILES:
                    raise _Skipped("file_too_many")
                if attachment.kind == "audio":
                    media.speech.append(await self._transcribe(platform, attachment))
                    continue
                file, cut = await self._file(platform, attachment, vision, room)
                media.files.append(await self._keep(f"{turn.id}f{index}", turn.person, file))
                if cut:
                    raise _Skipped("file_cut")
            except _Skipped as skipped:
                remark = self._settings.wording.say(
                    skipped.args[0],
                    turn.asked.sender.locale,
                    name=escape(" ".join(attachment.name.split())[:80] or attachment.kind),
                    mb=self._settings.config.limits.file_mb,
                    files=MOST_FILES,
                    characters=room,
                )
                if remark not in media.remarks:
                    media.remarks.append(remark)
        return media

    async def _file(self, platform: Platform, attachment: Attachment, vision: bool, room: int) -> tuple[Upload, bool]:
        """A picture as it is or a document's text, and whether that was cut."""
        if attachment.kind not in ("image", "file"):
            raise _Skipped("file_sticker" if attachment.kind == "sticker" else "file_unsupported")
        data = await self._download(platform, attachment)
        if mime := image_type(data):
            if not vision:
                raise _Skipped("file_no_vision")
            return Upload(attachment.name, mime, data), False
        try:
            text = await read_document(attachment.name, attachment.mime, data, most_chars=room)
        except Unreadable as error:
            raise _Skipped(f"file_{error.reason}") from None
        cut = len(text) > room
        kept = f"{text[:room]}\n[The rest is cut off.]" if cut else text
        return Upload(attachment.name, "text/plain", storable(kept).encode()), cut

    async def _keep(self, file_id: str, person: str, file: Upload) -> FileRef:
        await self._db.write(files.add(file_id, person, file))
        image = file.mime.startswith("image/")
        tokens = IMAGE_TOKENS if image else len(file.data) // BYTES_PER_TOKEN
        return {"id": file_id, "name": file.name, "image": image, "tokens": tokens}

    async def _transcribe(self, platform: Platform, attachment: Attachment) -> str:
        if not self.transcriber:
            raise _Skipped("voice_off")
        try:
            text = await self.transcriber.transcribe(attachment.name, await self._download(platform, attachment))
        except SpeechError as error:
            log.warning("Could not transcribe a voice note: %s", error)
            raise _Skipped("voice_failed") from None
        if not text.strip():
            raise _Skipped("voice_failed")
        return storable(text)

    async def _download(self, platform: Platform, attachment: Attachment) -> bytes:
        limit = self._settings.config.limits.file_mb * 1_000_000
        if (attachment.size or 0) > limit:
            raise _Skipped("file_too_big")
        await platform.ready.wait()
        backoff = Backoff()
        for _ in range(DOWNLOAD_ATTEMPTS):
            try:
                data = await platform.channel.download(attachment, limit)
            except SendError as error:
                log.warning("Could not download an attachment: %s", error)
                if isinstance(error, Rejected):
                    break
                await asyncio.sleep(backoff.delay())
            else:
                if len(data) > limit:
                    raise _Skipped("file_too_big")
                return data
        raise _Skipped("file_unavailable")
