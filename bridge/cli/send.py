"""`send`."""

import asyncio
import sys
import time
from argparse import Namespace

from bridge.app.plugins import platform_channel
from bridge.cli.maintenance import open_tables
from bridge.common.errors import AdminError
from bridge.common.ids import new_id
from bridge.common.secrets import storable
from bridge.engine.delivery.announcements import Announcement
from bridge.engine.settings import Settings
from bridge.storage import chats, outbox
from bridge.storage.database import Database, NoRoom, Statement
from bridge.storage.states import ParcelState
from channels.messages import Chat

LARGEST_INPUT = 1_000_000  # bytes
WAIT_SECONDS = 5
STORE_SECONDS = 30
STILL_WAITING = "Stored, but not sent yet: the bot is not running, or is busy. It sends the message as soon as it can."


async def send(settings: Settings, arguments: Namespace) -> None:
    config = settings.config
    try:
        places = config.chats_at(arguments.chat.strip())
    except ValueError as error:
        raise AdminError(f"CHAT: {error}.") from None
    text = storable(_text(arguments.text))
    if not text.strip():
        raise AdminError("There is no text to send.")
    announcement = Announcement(text) if arguments.markdown else Announcement.literal(text)
    async with open_tables(settings, create=True) as db:
        nonces = await _queue(settings, db, places, announcement)
        print("Sent." if await _is_sent(db, nonces) else STILL_WAITING)


def _text(words: list[str]) -> str:
    if words and words != ["-"]:
        return " ".join(words)
    if not words and sys.stdin.isatty():
        raise AdminError("Give the text after the chat, or pipe it in.")
    if len(data := sys.stdin.buffer.read(LARGEST_INPUT + 1)) > LARGEST_INPUT:
        raise AdminError(f"Nothing was sent: a message has at most {LARGEST_INPUT:,} bytes.")
    return data.decode("utf-8-sig", "replace")


async def _queue(settings: Settings, db: Database, places: list[Chat], announcement: Announcement) -> list[str]:
    """Returns the parcels' nonces. The channels only lay the text out, and connect to nothing."""
    config, statements, nonces = settings.config, list[Statement](), []
    for chat in dict.fromkeys([await chats.present(db, place) for place in places]):
        channel = platform_channel(config, chat.platform)
        stored, parcels = announcement.packed(channel, new_id(), settings.wording.say("reply_in_file", None))
        await channel.close()
        statements += [*stored, *(outbox.add(chat, parcel) for parcel in parcels)]
        nonces += [parcel.message.nonce for parcel in parcels]
    try:
        async with asyncio.timeout(STORE_SECONDS):
            await db.write(*statements)
    except (NoRoom, TimeoutError):
        raise AdminError(f"The message could not be stored: {db.trouble or 'the disk is full or busy'}.") from None
    return nonces


async def _is_sent(db: Database, nonces: list[str]) -> bool:
    """False if some are still on their way."""
    give_up_at = time.monotonic() + WAIT_SECONDS
    for nonce in nonces:
        while (row := await outbox.find(db, nonce)) and row["state"] == ParcelState.PENDING:
            if time.monotonic() > give_up_at:
                return False
            await asyncio.sleep(0.05)
        if row and row["state"] == ParcelState.FAILED:
            raise AdminError(f"{row['chat']} refused the message: {row['reason']}")
    return True
