"""The enums, the table of transitions and the database's constraints agree."""

import itertools
import sqlite3

import asyncpg
import pytest

from bridge.api import Statement, insert
from bridge.config.schema import Storage
from bridge.storage.opening import open_database
from bridge.storage.states import TRANSITIONS, InboxState, ParcelState, TurnState, transition

ROWS = {
    InboxState: ("inbox", {"event_id": "1", "kind": "message", "bot": "b", "received_at": 0.0}),
    TurnState: (
        "turns",
        {"id": "1", "conversation": "c", "person": "p", "mode": "m", "persona": "p", "started_at": 0.0},
    ),
    ParcelState: ("outbox", {"nonce": "1", "kind": "send", "created_at": 0.0}),
}


@pytest.fixture(params=["sqlite", "postgres"])
async def db(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database()
        if request.param == "postgres"
        else f"sqlite:///{tmp_path}/db"
    )
    async with open_database(Storage(url=url), as_engine=True) as db:
        yield db


@pytest.mark.parametrize("states", ROWS)
async def test_a_row_moves_only_as_the_table_says(db, states):
    table, columns = ROWS[states]
    for source, target in itertools.product(states, states):
        row = insert(table, chat="c", state=source, **columns)
        await db.write(Statement(f"DELETE FROM {table}"), row, transition(target, "chat", "c"))
        (stored,) = await db.read(f"SELECT state FROM {table}")
        assert stored["state"] == (target if target in TRANSITIONS.get(source, ()) else source)


@pytest.mark.parametrize("states", ROWS)
async def test_the_database_refuses_any_other_state(db, states):
    table, columns = ROWS[states]
    await db.write(insert(table, chat="c", state=next(iter(states)), **columns))
    for other in {"", "Done", *itertools.chain(*ROWS)} - set(states):
        with pytest.raises((sqlite3.IntegrityError, asyncpg.CheckViolationError), match=r"_state"):
            await db.write(Statement(f"UPDATE {table} SET state = ?", (other,)))
