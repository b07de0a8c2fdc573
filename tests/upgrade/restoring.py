"""Puts a recorded database, and what the platforms held at that moment, on a stage."""

import contextlib
import itertools
import json
import re
import sqlite3
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import asyncpg

from channels.messages import Chat
from chatbridge_testkit.platform import Post
from tests.upgrade.stage import RELEASED

DOWNTIME = 300  # seconds: two reminders have fallen due, and the approval has not run out
YEAR = 365 * 24 * 3600


async def restore(stage, database):
    """As if the kill was a few minutes ago. Returns the facts that record.py noted."""
    sql, facts = ((RELEASED / f"{database}.{kind}").read_text("utf-8") for kind in ("sql", "json"))
    killed_at = json.loads(facts)["killed_at"]
    shift = int(time.time()) - DOWNTIME - killed_at
    sql, facts = _shifted(sql, killed_at, shift), json.loads(_shifted(facts, killed_at, shift))

    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+}"  # where it is noon, so that "today" outlasts the test
    stage.bot.configure(assistant={"timezone": zone})
    sql = sql.replace(f"'{datetime.fromtimestamp(killed_at, UTC):%F}'", f"'{datetime.now(ZoneInfo(zone)):%F}'")

    if database == "sqlite":
        with contextlib.closing(sqlite3.connect(stage.bot.database)) as db:
            db.executescript(sql)
            db.execute("PRAGMA journal_mode = WAL")  # as a live one is; else it would be a backup
    else:
        connection = await asyncpg.connect(stage.bot.tables["storage"]["url"])
        await connection.execute(sql)
        # As in a live one, not all were written at once; else it would be a restored dump.
        await connection.execute("UPDATE public.migrations SET at = at WHERE version = 1")
        await connection.close()
    _restore_platforms(stage.telegram, stage.slack, facts)
    return facts


def _shifted(text, around, shift):
    """Moves every Unix time: in columns, in JSON, and in Slack's message ids."""
    return re.sub(r"(?<![\w.])\d{10}\b", lambda n: str(int(n[0]) + shift * (abs(int(n[0]) - around) < YEAR)), text)


def _restore_platforms(telegram, slack, facts):
    for key, posts in facts["posts"].items():
        chat = Chat(*key.split(":"))
        (telegram if chat.platform == "telegram" else slack).posts[chat] = [Post(**post) for post in posts]
    for message in facts["telegram_messages"]:
        telegram.messages[str(message["chat"]["id"]), str(message["message_id"])] = message
    telegram.files |= {name: bytes.fromhex(data) for name, data in facts["telegram_files"].items()}
    telegram._ids = itertools.count(10_000)  # past every recorded id
    slack.messages |= facts["slack_messages"]
