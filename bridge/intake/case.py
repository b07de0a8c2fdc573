"""Everything that the decision about one event rests on, read in one trip to the database."""

import time
from dataclasses import dataclass, field, replace

from bridge.config.schema import Config
from bridge.intake import budgets
from bridge.intake.access import account
from bridge.intake.budgets import Overrun
from bridge.intake.rates import Minutes
from bridge.storage import accounts, chats, inbox, overheard, usage
from bridge.storage.chats import ChatRecord
from bridge.storage.database import Database, Row, Statement
from bridge.storage.inbox import Arrival, Request, State
from channels.messages import Incoming

# Between the parts of an album or a split paste: as they were sent, and as they arrive.
PART_GAP, PARTS_ARRIVE_WITHIN = 3, 30
MOST_PARTS = 10


@dataclass(slots=True)
class Case:
    arrival: Arrival
    record: ChatRecord
    known: bool  # the chat is stored
    person: str
    role: str | None
    minutes: Minutes
    told: set[str]
    over_budget: Overrun | None
    target_is_open: bool  # the message that an edit or a deletion is about has not been taken by a turn
    earlier_parts: list[Request]  # of the same album or paste, in a group, where only one part mentions the bot
    is_commented: bool  # it is a forward, and its sender has only just addressed the bot
    room: str | None = None
    copies: list[Statement] = field(default_factory=list)  # for the room's other sides; written whatever is decided

    @property
    def conversation(self) -> str:
        return f"room:{self.room}" if self.room else self.record.conversation

    @property
    def event(self) -> Incoming:
        return self.arrival.event


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    notice: str = ""  # for the sender
    changes: list[Statement] = field(default_factory=list)


async def read_case(db: Database, config: Config, arrival: Arrival) -> Case | None:
    """None if the event has been here before."""
    event, sender = arrival.event, account(arrival.event)
    questions = {
        "seen": inbox.find(arrival),
        "chat": chats.select(event.chat),
        "identity": accounts.identify(sender),
        "minutes": usage.minutes_around(sender, event.sent_at),
        "told": usage.told(sender),
    }
    if event.chat.thread:
        questions["parent"] = chats.select(event.chat.parent)
    if event.target:
        questions["target"] = inbox.find(Arrival(replace(event, id=event.target), arrival.bot, "message"))
    if arrival.kind == "message" and not event.private:
        room = config.room_names.get(event.chat.key) or config.room_names.get(event.chat.parent.key)
        since = time.time() - PARTS_ARRIVE_WITHIN
        questions["untaken"] = overheard.untaken_from(sender, event.chat, room, since, MOST_PARTS)
        if event.forwards:
            questions["comment"] = overheard.just_addressed(sender, event.chat, room, time.time() - PART_GAP)
    answers = await db.read_all(*questions.values(), *budgets.questions(config, sender))
    found = dict(zip(questions, answers, strict=False))
    if found["seen"]:
        return None
    record = chats.decode(found["chat"][0]) if found["chat"] else _new_record(event, found.get("parent"))
    if event.cursor:
        record.cursor = max(event.cursor, record.cursor or "", key=lambda cursor: (len(cursor), cursor))
    (identity,) = found["identity"]
    return Case(
        arrival,
        record,
        known=bool(found["chat"]),
        person=identity["person"],
        role=identity["role"],
        minutes=Minutes(identity["person"], event.sent_at, found["minutes"]),
        told={row["about"] for row in found["told"]},
        over_budget=budgets.overrun(config, answers[len(questions) :]),
        target_is_open=any(row["state"] in (State.WAITING, State.OVERHEARD) for row in found.get("target", ())),
        earlier_parts=_earlier_parts(event, found.get("untaken", [])),
        is_commented=bool(found.get("comment")),
    )


def _earlier_parts(event: Incoming, untaken: list[Row]) -> list[Request]:
    parts = []
    for part in map(inbox.decode, untaken):
        if not (part.event.may_continue and event.sent_at - part.event.sent_at <= PART_GAP):
            break
        parts.append(part)
        event = part.event
    return parts


def _new_record(event: Incoming, parents: list[Row] | None) -> ChatRecord:
    """A thread starts with the choices made in its parent."""
    record = ChatRecord(
        event.chat, event.chat.key, event.private, event.server, account=account(event) if event.private else None
    )
    if not parents:
        return record
    parent = chats.decode(parents[0])
    return replace(record, mode=parent.mode, persona=parent.persona, model=parent.model, former_id=parent.former_id)
