"""The bot shows on each side, as its own reactions, those that people have put on the same message elsewhere."""

import time
from dataclasses import replace

from bridge.api import Bot, ChatRecord, Kind, Parcel, Statement, StoredTable, chats, insert, new_id, outbox, upsert
from bridge.features.rooms import originals, postponing, store, threads
from bridge.features.rooms.sides import Sides
from bridge.features.rooms.store import Deferred
from channels.messages import Bubble, Chat, Outgoing, Reaction

TABLES = (
    StoredTable("room_reactions", "original", aged_by="created_at", most_days=store.KEPT_DAYS),
    StoredTable("room_reactions_shown", "id", personal=False, aged_by="changed_at", most_days=store.KEPT_DAYS),
)


class Reactions:
    def __init__(self, bot: Bot) -> None:
        self._bot, self._db, self._sides = bot, bot.db, Sides(bot)

    async def take(self, reaction: Reaction) -> list[Statement]:
        is_joined = reaction.chat.parent in self._sides.config.mirrored.get(reaction.chat.platform, ())
        postponed = await postponing.postpone(self._bot, reaction, reaction.message_id) if is_joined else []
        return postponed or await self.count(reaction)

    async def count(self, reaction: Reaction) -> list[Statement]:
        if not (record := await self._place(reaction)):
            return []
        original = await originals.behind(self._db, record.chat, reaction.message_id)
        whose = {"original": original, "side": self._sides.own(record).key, "emoji": reaction.emoji}
        if sender := reaction.sender:
            whose["account"] = f"{record.chat.platform}:{sender.id}"
        if not reaction.added:
            given = {column: value for column, value in whose.items() if value}
            where = " AND ".join(f"{column} = ?" for column in given)
            if not await self._db.read(f"SELECT 1 FROM room_reactions WHERE {where} LIMIT 1", *given.values()):
                return []
            statements = [Statement(f"DELETE FROM room_reactions WHERE {where}", tuple(given.values()))]
        elif sender and (person := await self._bot.admitted(record, sender)):
            statements = [insert("room_reactions", "DO NOTHING", **whose, person=person, created_at=time.time())]
        else:
            return []
        for side in await self._sides.others(record):
            statements += self._bot.send(side, [Parcel(Deferred.MIRROR, _blank(), original)])
        return statements

    async def mirror(self, queue: Chat, marker: Parcel) -> list[Statement]:
        """Only what differs by now is sent, and behind the messages that are waiting."""
        original, side = marker.target or "", Chat.from_key(marker.extra["side"]) if marker.extra else queue
        done = [outbox.sent(marker.message.nonce, None)]
        if message := await originals.on_side(self._db, original, side, alone=True):
            return [*done, *await self._changes(original, side, message)]
        for copy in await originals.copies(self._db, original):
            thread = Chat.from_key(copy.chat)
            if thread != queue and thread.parent == queue:  # where the copy may still be waiting
                return [*done, *self._bot.send(thread, [replace(marker, message=_blank(), extra={"side": side.key})])]
        return done

    async def _changes(self, original: str, side: Chat, message: originals.MessageRef) -> list[Statement]:
        channel, key = self._bot.platforms[side.platform].channel, f"{side.key} {original}"
        sql = "SELECT emoji FROM room_reactions WHERE original = ? AND side <> ? GROUP BY emoji"
        used = await self._db.read(f"{sql} ORDER BY count(*) DESC, min(created_at)", original, side.key)
        possible = dict.fromkeys(filter(None, (channel.reaction_for(row["emoji"]) for row in used)))
        wanted = [*possible][: channel.capabilities.most_reactions]
        rows = await self._db.read("SELECT reactions FROM room_reactions_shown WHERE id = ?", key)
        shown = rows[0]["reactions"].split() if rows else []
        parcels = [
            Parcel(Kind.REACT if each in wanted else Kind.UNREACT, _blank(each, message.id))
            for each in (*shown, *wanted)
            if (each in shown) != (each in wanted)
        ]
        noted = upsert("room_reactions_shown", "id", id=key, reactions=" ".join(wanted), changed_at=time.time())
        return [noted, *self._bot.send(message.chat, parcels)] if parcels else []

    async def _place(self, reaction: Reaction) -> ChatRecord | None:
        """The room's chat that has the message. The platform may not have said which thread that is."""
        chat = reaction.chat
        listed = map(Chat.from_key, self._sides.config.room_names)
        for side in dict.fromkeys([chat, *(each for each in listed if each.parent == chat)]):
            if home := await threads.holding(self._db, side, reaction.message_id):
                record = await chats.load(self._db, home) or ChatRecord(home, home.key, server=reaction.server)
                if home.thread and await threads.crosses(self._db, home):  # though nobody may have written there yet
                    record = replace(record, public_thread=True)
                if self._sides.listed_as(replace(record, encrypted=reaction.encrypted)):
                    return record
        return None


def _blank(reaction: str = "", message_id: str | None = None) -> Outgoing:
    return Outgoing(Bubble(reaction), new_id(), time.time(), message_id)
