"""The states of events, turns and parcels, and which may follow which. The database refuses any other state."""

from enum import StrEnum
from functools import cache
from typing import Any

from bridge.storage.database import Statement, update


class InboxState(StrEnum):
    WAITING = "waiting"  # for a turn
    CONTROL = "control"  # a command, edit or deletion, which skips the queue
    OVERHEARD = "overheard"  # said in a group but not to the bot; context for the next turn
    TAKEN = "taken"  # by a turn
    DONE = "done"
    IGNORED = "ignored"  # only its key and the reason are kept


class TurnState(StrEnum):
    RUNNING = "running"  # found so at a start, it was running at a crash
    PAUSED = "paused"  # by a clean shutdown, or while it waits for its go
    ASKING = "asking"  # for a person's approval
    FINISHED = "finished"


class ParcelState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    RESENT = "resent"  # as other parcels, by an admin


State = InboxState | TurnState | ParcelState

TRANSITIONS: dict[State, set[State]] = {
    InboxState.OVERHEARD: {InboxState.WAITING, InboxState.TAKEN, InboxState.DONE, InboxState.IGNORED},
    InboxState.WAITING: {InboxState.TAKEN, InboxState.DONE, InboxState.IGNORED},
    InboxState.CONTROL: {InboxState.DONE, InboxState.IGNORED},
    InboxState.TAKEN: {InboxState.IGNORED},  # by erasure, as is the next
    InboxState.DONE: {InboxState.IGNORED},
    TurnState.RUNNING: set(TurnState),
    TurnState.PAUSED: set(TurnState),
    TurnState.ASKING: set(TurnState),
    ParcelState.PENDING: {ParcelState.SENT, ParcelState.FAILED},
    ParcelState.FAILED: {ParcelState.RESENT},
}
_TABLES = {InboxState: "inbox", TurnState: "turns", ParcelState: "outbox"}


def transition(to: State, key: str, value: Any, /, **columns: Any) -> Statement:
    """Changes nothing in a row whose state cannot lead there."""
    sql, params, _ = update(_TABLES[type(to)], key, value, state=to, **columns)
    return Statement(f"{sql} AND {_leads_to(to)}", params)


@cache
def _leads_to(state: State) -> str:
    sources = ", ".join(f"'{source}'" for source, targets in TRANSITIONS.items() if state in targets)
    return f"state IN ({sources or 'NULL'})"
