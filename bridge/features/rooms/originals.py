"""Which message, on each side of a room, is the same as a given one.

An original is named by its chat and id, or if it is the assistant's answer, by its turn's id.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bridge.api import Database, marks, outbox
from bridge.features.rooms import store
from bridge.features.rooms.store import Copy
from channels.messages import Chat

MOST_SIDES = 20  # among which an answer's bubbles are looked for


class MessageRef(NamedTuple):
    chat: Chat
    id: str


def name(chat: str, message_id: str) -> str:
    return f"{chat}#{message_id}"


async def behind(db: Database, chat: Chat, message_id: str) -> str:
    """A bubble that holds several messages stands for none of them, so it is an original of its own."""
    if not (subject := await outbox.subject_of(db, chat, message_id)):
        return name(chat.key, message_id)
    if not (shown := await store.shown_by(db, chat, message_id)):
        return subject
    return name(shown[0].origin, shown[0].origin_id) if len(shown) == 1 else name(chat.key, message_id)


async def copies(db: Database, original: str) -> list[Copy]:
    chat, _, message_id = original.partition("#")
    return await store.of_original(db, chat, message_id) if message_id else []


async def on_side(db: Database, original: str, side: Chat, *, alone: bool = False) -> MessageRef | None:
    """In that chat or a thread of it. With `alone`, not if it shares its bubble with other messages."""
    key, _, message_id = original.partition("#")
    if not message_id:
        return await _sent(db, side, [f"{original}0", *(f"{original}s{number}s0" for number in range(MOST_SIDES))])
    found = await copies(db, original)
    for copy in sorted(found, key=lambda copy: copy.chat != side.key):
        if copy.chat == side.key or (copy.root and is_within(Chat.from_key(copy.chat), side)):
            if copy.body is None or (alone and len(await store.sharing_carrier(db, copy.id)) > 1):
                return None
            return await _sent(db, side, [*copy.bubbles.split()[:1], f"{copy.id}f0"])
    is_removed = any(copy.body is None for copy in found)
    return MessageRef(chat, message_id) if is_within(chat := Chat.from_key(key), side) and not is_removed else None


def is_within(chat: Chat, side: Chat) -> bool:
    return side in (chat, chat.parent)


async def _sent(db: Database, side: Chat, nonces: Sequence[str]) -> MessageRef | None:
    sql = f"SELECT chat, message_id FROM outbox WHERE nonce IN ({marks(nonces)}) AND message_id IS NOT NULL ORDER BY id"
    sent = (MessageRef(Chat.from_key(row["chat"]), row["message_id"]) for row in await db.read(sql, *nonces))
    return next((message for message in sent if is_within(message.chat, side)), None)
