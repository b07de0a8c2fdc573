"""A database that has been in use: private Discord chats of five turns each, spread evenly over 90 days."""

import contextlib
import functools
import json
import shutil
import sqlite3
import tempfile
import time
from pathlib import Path

from bench.stage import ANSWER, QUESTION
from tests.fakes.discord import DMS, EPOCH, USERS

LARGE, SMALL = 100_000, 100
TURNS, DAYS = 5, 90
FIRST_PERSON = 10_000  # those below are new to the bot

FILL = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
CREATE TEMP TABLE past AS
    WITH RECURSIVE counted (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < :chats * {TURNS}),
    timed AS (SELECT n, {FIRST_PERSON} + n / {TURNS} AS who, :now - {DAYS} * 86400.0 * (1 - 1.0 * n / :chats / {TURNS})
        AS at FROM counted)
    SELECT n, at, 'discord:' || ({DMS} + who) AS chat, 'discord:' || ({USERS} + who) AS person,
        printf('%012x', n * 2654435761 % 281474976710656) AS turn, (CAST(at AS INTEGER) - {EPOCH}) * 1000 << 22 AS event
    FROM timed;
CREATE TEMP VIEW latest AS SELECT * FROM past WHERE n % {TURNS} = {TURNS - 1};
INSERT INTO chats (chat, platform, conversation, private, account, cursor, joined, told_of_missed, active_at)
    SELECT chat, 'discord', chat, 1, person, event, 1, 0, at FROM latest;
INSERT INTO snapshots (conversation, turn_index, saved_at, messages) SELECT chat, {TURNS}, at, :messages FROM latest;
INSERT INTO usage (person, day, tokens, money, turns) SELECT person, date(at, 'unixepoch'), 550, 0, {TURNS} FROM latest;
INSERT INTO inbox (chat, event_id, kind, bot, state, conversation, person, payload, turn_id, received_at)
    SELECT chat, event, 'message', :bot, 'taken', chat, person, :payload, turn, at FROM past;
INSERT INTO turns (id, conversation, chat, person, mode, persona, state, ending, started_at, finished_at)
    SELECT turn, chat, chat, person, 'chat', 'default', 'finished', 'answered', at, at + 1 + n % 70 / 10.0 FROM past;
INSERT INTO transcript (conversation, chat, turn_id, role, person, text, mode, persona, at)
    SELECT chat, chat, turn, column1, person, column2, 'chat', 'default', at
    FROM past CROSS JOIN (VALUES ('user', :question), ('assistant', :answer));
INSERT INTO outbox (nonce, chat, turn_id, kind, state, message_id, created_at, settled_at)
    SELECT turn || 0, chat, turn, 'send', 'sent', event + 1, at, at FROM past
"""


@functools.cache
def _kept():
    return tempfile.TemporaryDirectory(prefix="bench-")


async def give_history(stage, chats):
    """Before the launch. The database is made once for all scenarios, from one that has had a real turn."""
    made = Path(_kept().name) / f"{chats}.db"
    if not made.exists():
        await stage.launch()
        await stage.ask(FIRST_PERSON - 1)
        await stage.stop()
        _fill(stage.database, chats)
        shutil.move(stage.database, made)
    shutil.copy(made, stage.database)
    stage.configure()
    for person in range(FIRST_PERSON - 1, FIRST_PERSON + chats):
        stage.platform.dm(person)


def _fill(path, chats):
    exchange = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": f"<p>{ANSWER}</p>"}]
    values = {"chats": chats, "now": time.time(), "question": QUESTION, "answer": exchange[1]["content"]}
    values["messages"] = json.dumps(exchange * TURNS).encode()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        values["bot"], values["payload"] = db.execute("SELECT bot, payload FROM inbox").fetchone()
        for statement in FILL.split(";"):
            db.execute(statement, values)
        db.execute("PRAGMA journal_mode = WAL")
