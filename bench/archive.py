"""The tool `history` over a large archive."""

import os
import random
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from bench.figures import median_ms, show
from bridge.api import ChatRecord, Settings, Statement, chats, searches
from bridge.app.plugins import validated
from bridge.features.archive import indexing
from bridge.features.archive.lines import TRANSCRIPT
from bridge.features.archive.reader import ArchiveReader
from bridge.storage.migrating import migrate
from bridge.storage.postgres import Postgres
from bridge.storage.sqlite import Sqlite
from channels.messages import Chat
from tests.postgres import running_server

ROWS, CHAT, OTHER = 1_000_000, "telegram:1", "telegram:2"
PERIODS = (2, 11, 1009, 200_003)  # a row has one word for each, which comes again after that many rows
QUERIES = {
    "a word in half of the rows": "w2x0",
    "two common words": "w2x0 w11x3",
    "a rare word": "w200003x7",
    "eight words of all kinds": "w2x0 w2x1 w11x3 w11x4 w1009x5 w1009x6 w200003x7 absent",
}
PLACE = f"CASE WHEN n % 10 = 9 THEN '{OTHER}' ELSE '{CHAT}' END"
TEXT = " || ' ' || ".join(f"'w{period}x' || (n % {period})" for period in PERIODS)
FILL = f"""INSERT INTO transcript (id, conversation, chat, role, person, text, at)
    WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {ROWS})
    SELECT n, {PLACE}, {PLACE}, 'user', '{CHAT}', {TEXT}, n FROM counted"""


async def fill(db):
    """The terms are made in bulk. The indexer's own speed is measured apart."""
    await db.write(Statement(FILL), Statement("CREATE TABLE vocabulary (word TEXT PRIMARY KEY, term INTEGER)"))
    for chat in (CHAT, OTHER):
        words = [f"w{period}x{rest}" for period in PERIODS for rest in range(period)]
        pairs = [f"('{chat}{word}', {term})" for word, term in zip(words, indexing.hashed(chat, words), strict=True)]
        await db.write(Statement(f"INSERT INTO vocabulary VALUES {', '.join(pairs)}"))
        await db.write(chats.touch(ChatRecord(Chat.from_key(chat), chat, private=True)))
        await db.write(Statement("INSERT INTO indexed_rows VALUES (?, 'transcript', ?)", (chat, ROWS)))
    each = " UNION ALL ".join(
        f"SELECT term, id FROM transcript JOIN vocabulary ON word = conversation || 'w{period}x' || (id % {period})"
        for period in PERIODS
    )
    await db.write(
        Statement("DROP INDEX transcript_terms_of_line"),
        Statement(f"INSERT INTO transcript_terms {each} ORDER BY 1, 2"),
        Statement("CREATE INDEX transcript_terms_of_line ON transcript_terms (line)"),
        *([Statement("ANALYZE")] if db.dialect == "postgres" else []),
    )


async def measure(db, folder):
    await migrate(db, {"archive": Path(indexing.__file__).with_name("migrations")})
    await fill(db)
    bot = SimpleNamespace(denies=lambda *_: False)
    record = ChatRecord(Chat.from_key(CHAT), CHAT, private=True)
    context = SimpleNamespace(db=db, bot=bot, record=record, settings=Settings(validated({}, folder)))
    for what, query in QUERIES.items():

        def search(query=query):
            return ArchiveReader(context).search(searches(query), 0, 11)

        assert (await search()).matches
        show(f"{db.dialect}: {what}", await median_ms(search, 9), "ms", 50)
    show(f"{db.dialect}: the latest page", await median_ms(lambda: ArchiveReader(context).latest(0, 121), 9), "ms", 50)
    chance, count = random.Random(1), 1000
    texts = [" ".join(f"word{int(chance.paretovariate(0.3))}" for _ in range(20)) for _ in range(count)]
    sql = "INSERT INTO transcript (id, conversation, chat, role, person, text, at) VALUES (?, ?, ?, 'user', '', ?, 0)"
    await db.write(*(Statement(sql, (ROWS + 1 + number, CHAT, CHAT, text)) for number, text in enumerate(texts)))
    began = time.perf_counter()
    await indexing.catch_up(db, CHAT, TRANSCRIPT)
    show(f"{db.dialect}: indexing a row of 20 words", (time.perf_counter() - began) * 1000 / count, "ms")
    show("load average", os.getloadavg()[0], "")
    await db.close()


async def archive():
    """Searches of a million rows, 90% of them in one chat, on both databases."""
    with tempfile.TemporaryDirectory() as folder:
        await measure(await Sqlite.open(Path(folder, "archive.db")), Path(folder))
        with running_server() as server:
            await measure(await Postgres.open(server.new_database()), Path(folder))


ALL = [archive]
