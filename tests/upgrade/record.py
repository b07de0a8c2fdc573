"""Makes the databases and the export in released/: `python tests/upgrade/record.py CHECKOUT`.

CHECKOUT holds commit ed09e4a. Its bot is run between its own fakes, and killed with work of every kind unfinished.
Run this only to add to the scene. A test that fails on these files is never mended by recording them again.
"""

# ruff: noqa: E402
import asyncio
import contextlib
import dataclasses
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from PIL import Image

CHECKOUT = str(Path(sys.argv[1]).resolve())
sys.path.insert(0, CHECKOUT)
sys.dont_write_bytecode = True
os.environ |= {"PYTHONPATH": CHECKOUT, "PYTHONDONTWRITEBYTECODE": "1"}
os.chdir(CHECKOUT)

from stage import ASKED, HALF_ANSWERED, INTERRUPTED, MEMBER, REGULAR, RELEASED, REMINDED, STRANGER, open_stage

from chatbridge_testkit.model import Reply, calls, event, fails, says
from chatbridge_testkit.platform import Fault, File
from chatbridge_testkit.waiting import until
from tests.postgres import _programs, running_server

# A web chat cannot be down, so one send is held to let the kill fall between the commit and the delivery.
HOLDING_A_WEB_REPLY = """
import asyncio, channels.web, bridge.cli
send = channels.web.WebChannel.send
async def held(self, chat, message):
    if "Lisbon" in message.bubble.text:
        await asyncio.Event().wait()
    return await send(self, chat, message)
channels.web.WebChannel.send = held
bridge.cli.main()
"""


async def history(stage):
    model, telegram = stage.model, stage.telegram
    await stage.ask(REGULAR, "/timezone Tokyo")
    first = await telegram.say(telegram.dm(REGULAR), "Let me tell you about my garden. " * 12)
    await stage.bot.settled(2)
    model.will(fails(400, "context_length_exceeded"), "They have a garden.", calls("remember", {"fact": "Keeps bees"}))
    model.will("Noted: пчёлы 🐝")
    await stage.ask(REGULAR, "I keep bees")
    Image.new("RGB", (8, 8), "gold").save(picture := io.BytesIO(), "PNG")
    model.will("A hive.", "Forty jars.")
    await stage.ask(REGULAR, "What is this?", files=[File("hive.png", "image/png", picture.getvalue(), "image")])
    await stage.ask(REGULAR, "And this?", files=[File("harvest.txt", "text/plain", b"40 jars of honey")])
    model.will(calls("diary__write", {"text": "never"}, mid_call=asyncio.Event()))
    await telegram.say(telegram.dm(REGULAR), "Write that down")
    await until(lambda: stage.bot.rows("SELECT 1 FROM turns WHERE checkpoint LIKE '%diary__write%'"))
    await stage.ask(REGULAR, "/stop")
    await stage.bot.settled(0)
    return {"first_message": first}


async def people(stage):
    await stage.ask(REGULAR, "I play the oboe", stage.slack)
    await stage.ask(REGULAR, re.search(r"/link \w+", await stage.ask(REGULAR, "/link"))[0], stage.slack)
    await stage.ask(MEMBER, "Let me in")
    await stage.ask(STRANGER, "Me too")
    codes = dict(stage.bot.rows("SELECT account, code FROM pairing_requests"))
    await stage.cli("pair", codes[f"telegram:{stage.telegram.user_id(MEMBER)}"])
    await until(lambda: len(stage.seen(MEMBER)) == 2)
    await stage.bot.settled(0)
    return {
        "pairing_code": codes[f"telegram:{stage.telegram.user_id(STRANGER)}"],
        "usage": re.findall(r"(?:Turns|Tokens): \S+", await stage.ask(REGULAR, "/usage")),
    }


async def reminders(stage):
    await stage.ask(REMINDED, "/timezone Tokyo")
    soon = datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(minutes=3)
    yearly = f"{soon.minute} {soon.hour} {soon.day} {soon.month} *"
    wanted = [("Tea", "in_minutes", 3), ("Dentist", "in_minutes", 3000), ("Anniversary", "cron", yearly)]
    stage.model.will(Reply(calls=[("remind", {"text": text, way: when}) for text, way, when in wanted]), "All set.")
    await stage.ask(REMINDED, "Set my reminders")
    return {"cron": yearly}


async def room(stage):
    telegram, slack = stage.telegram, stage.slack
    stage.model.will("Hello, room.")
    await telegram.say(telegram.group(), "Greet us", person=9, mention=True)
    await until(lambda: "Hello, room." in slack.texts(slack.group()))
    await stage.bot.settled(0)
    said = {
        "from_slack": await slack.say(slack.group(), "Who has the key?", person=8),
        "from_telegram": await telegram.say(telegram.group(), "Lunch at noon", person=9),
    }
    await until(lambda: len(telegram.posts[telegram.group()]) == 2 and len(slack.posts[slack.group()]) == 3)
    await stage.bot.settled(0)
    slack.fail(slack.group(), *[Fault.OUTAGE] * 1000)
    await telegram.say(telegram.group(), "Anyone there?", person=9)
    await telegram.edit(telegram.group(), said["from_telegram"], "Lunch at one")
    await telegram.say(telegram.group(), "The menu", person=9, files=[File("menu.txt", "text/plain", b"Soup")])
    await until(lambda: pending(stage) == ["relay", "amend", "relay", "fetch"])
    return said


async def unfinished(stage):
    model, telegram = stage.model, stage.telegram
    await stage.ask(INTERRUPTED, "Good morning")
    telegram.fail(telegram.dm(HALF_ANSWERED), None, None, *[Fault.OUTAGE] * 1000)
    model.will("One.\n\nTwo.\n\nThree.\n\nFour.")
    await stage.ask(HALF_ANSWERED, "Count to four")
    await until(lambda: len(stage.seen(HALF_ANSWERED)) == 2)

    model.will(calls("bank__write", {"text": "rent paid"}))
    await stage.ask(ASKED, "Pay the rent")

    function = {"name": "diary__write", "arguments": '{"text": "dear diary"}'}
    call = {"index": 0, "id": "call_signed", "function": function, "extra_content": {"google": {"signature": "c2ln"}}}
    thinking = [event({"reasoning_content": "The diary, then."}), event({"tool_calls": [call]}, "tool_calls")]
    model.will(Reply(raw=[*thinking, b"data: [DONE]\n\n"]), says(asyncio.Event()))
    chat = telegram.dm(INTERRUPTED)
    await telegram.say(chat, "Write in my diary")
    await until(lambda: not model.script)
    # The bot never got the quoted message, so its words can only come from the quote.
    quoted = telegram.store(chat, telegram._user(chat, None), text="The gate code is 4711")
    file = File("list.txt", "text/plain", b"Eggs and flour")
    await telegram.say(chat, "Then read these", reply_to=str(quoted["message_id"]), files=[file])
    await until(lambda: stage.bot.rows("SELECT 1 FROM inbox WHERE state = 'waiting'"))

    note = (await stage.web("POST", text="/memory"))["reply"]
    model.will("It is Lisbon.")
    await stage.web("POST", text="The capital of Portugal?")
    assert pending(stage)[4:] == ["send"] * 3 and stage.written() == ["dear diary"]
    return {"web_note": note}


def pending(stage):
    return [kind for (kind,) in stage.bot.rows("SELECT kind FROM outbox WHERE state = 'pending' ORDER BY id")]


def platforms(stage):
    """What Telegram and Slack hold."""
    posts = {chat.key: posts for side in (stage.telegram, stage.slack) for chat, posts in side.posts.items()}
    return {
        "posts": {key: list(map(dataclasses.asdict, each)) for key, each in posts.items()},
        "telegram_messages": list(stage.telegram.messages.values()),
        "telegram_files": {name: data.hex() for name, data in stage.telegram.files.items()},
        "slack_messages": stage.slack.messages,
    }


def sqlite_dump(file):
    """`iterdump` cannot restore a full-text index. Here the stored triggers fill it again."""
    with contextlib.closing(sqlite3.connect(file)) as db:
        lines = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};" for name in ("auto_vacuum", "journal_mode")
        ]
        schema = "SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name NOT GLOB 'knowledge_index_*' ORDER BY rowid"
        lines += ["BEGIN;", *(f"{sql};" for (sql,) in db.execute(schema))]
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'knowledge_index*'"
        for (table,) in db.execute(tables):
            rows = db.execute(f"SELECT * FROM {table}")
            lines += [f"INSERT INTO {table} VALUES ({', '.join(map(literal, row))});" for row in rows]
    return "\n".join([*lines, "COMMIT;\n"])


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"X'{value.hex()}'" if isinstance(value, bytes) else "NULL" if value is None else repr(value)


def postgres_dump(url):
    """Without the lines that depend on the server's version, or that only psql reads."""
    dump = subprocess.check_output([_programs() / "pg_dump", "--inserts", "--no-owner", url], encoding="utf-8")
    return re.sub(r"(?m)^(--.*|SET .*|\\(un)?restrict .*)\n+", "", dump).lstrip()


def save(name, facts):
    """One line for each fact."""
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()]
    (RELEASED / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


async def record_database(name, url=None):
    """Returns the export of the regular's conversation."""
    with tempfile.TemporaryDirectory() as folder:
        async with open_stage(Path(folder), url) as stage:
            await stage.bot.spawn(("-c", HOLDING_A_WEB_REPLY))
            facts = {}
            for scene in (history, people, reminders, room, unfinished):
                facts |= await scene(stage)
            assert stage.bot.rows("SELECT 1 FROM knowledge_passages")
            await stage.bot.stop()
            facts |= json.loads(json.dumps(platforms(stage))) | {"killed_at": int(time.time())}
            dump = postgres_dump(url) if url else sqlite_dump(stage.bot.database)
            (RELEASED / f"{name}.sql").write_text(dump, "utf-8")

            # What the released version itself makes of it is what later ones are held to.
            await stage.cli("snapshot", "export", stage.folder / "out")
            exports = [json.loads(file.read_bytes()) for file in sorted((stage.folder / "out").iterdir())]
            (exported,) = (stage.folder / "out").glob(f"telegram_{stage.telegram.user_id(REGULAR)}-*")
            facts["why"] = await stage.cli("why", facts["first_message"])
            await stage.bot.spawn()
            save(f"{name}.json", facts | {"exports": exports, "history": await stage.history(REGULAR)})
            return exported.read_bytes()


async def record_import(exported):
    (RELEASED / "snapshot.json").write_bytes(exported)
    with tempfile.TemporaryDirectory() as folder:
        async with open_stage(Path(folder)) as stage:
            await stage.cli("snapshot", "import", RELEASED / "snapshot.json")
            await stage.bot.spawn()
            save("imported.json", {"history": await stage.history(REGULAR)})


async def main():
    await record_import(await record_database("sqlite"))
    with running_server() as server:
        await record_database("postgres", server.new_database())


asyncio.run(main())
