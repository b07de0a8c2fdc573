"""One contract for both databases."""

import asyncio
import contextlib
import sqlite3
import stat

import pytest
from pydantic import SecretStr

from bridge.app.plugins import load_features
from bridge.common.errors import AdminError
from bridge.config.schema import Storage
from bridge.engine.history.snapshots import DatabaseSnapshots, Snapshot
from bridge.llm.messages import user
from bridge.storage import chats, personal
from bridge.storage.database import EngineRunning, Statement, insert, update
from bridge.storage.migrating import migrate
from bridge.storage.opening import open_database
from channels.messages import Chat
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    if request.param == "sqlite":
        return Storage(url=SecretStr(f"sqlite:///{tmp_path}/new/bot.db"))
    return Storage(url=SecretStr(request.getfixturevalue("postgres").new_database()))


@pytest.fixture
async def db(where):
    async with open_database(where, as_engine=True) as db:
        yield db


def fact(text):
    return insert("memories", person="p", chat="c", fact=text)


async def facts(db):
    return [row["fact"] for row in await db.read("SELECT fact FROM memories ORDER BY id")]


async def test_writes_keep_their_order_and_a_faulty_one_fails_alone_and_whole(db):
    writes = [db.write(fact("a")), db.write(fact("b"), fact("a")), db.write(fact("c")), db.write(fact("d"))]
    writes[2].cancel()
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert "unique" in str(results[1]).lower()
    assert await facts(db) == ["a", "c", "d"]


async def test_text_stays_text(db):
    texts = ["'; DROP TABLE memories; -- ?", "$1 界面 👩‍👩‍👧", "x" * 1000]
    await db.write(*map(fact, texts), fact("nul\0here"))
    assert (await facts(db))[:3] == texts


@pytest.mark.parametrize("count", [0, 1, 2500])
async def test_snapshots_survive_reopening(where, count):
    messages = [user(f"{number} nul \0 界" * 20) for number in range(count)]
    saved = Snapshot("telegram:1", messages, 3, {"id": "1", "name": "t", "input": "{"})
    async with open_database(where, as_engine=True) as db:
        await DatabaseSnapshots(db).save(saved)
    async with open_database(where, as_engine=True) as db:
        assert await DatabaseSnapshots(db).load("telegram:1") == saved


async def test_a_newer_format_is_refused(where):
    async with open_database(where, as_engine=True) as db:
        await db.write(insert("migrations", version=99))
    with pytest.raises(AdminError, match="newer chatbridge"):
        async with open_database(where, as_engine=True):
            pass


async def test_a_sole_engine_keeps_others_out_but_not_readers(db, where):
    await db.write(fact("a"))
    with pytest.raises(EngineRunning):
        async with open_database(where, as_engine=True, shared=True):
            pass
    async with open_database(where) as reader:
        assert await facts(reader) == ["a"]


@pytest.mark.parametrize("where", ["sqlite"], indirect=True)
async def test_the_files_are_private_and_commits_reach_the_disk(db, where):
    assert {stat.S_IMODE(file.stat().st_mode) for file in where.path.parent.iterdir()} == {0o600}
    ((synchronous,), (journal,)) = await db.write(Statement("PRAGMA synchronous"), Statement("PRAGMA journal_mode"))
    assert (synchronous[0], journal[0]) == (2, "wal")


@pytest.mark.parametrize("where", ["sqlite"], indirect=True)
async def test_export_and_erase_know_every_table_with_personal_data(db):
    await migrate(db, load_features(()).registry.migrations)
    rows = await db.read("SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'person'")
    assert {row["name"] for row in rows} == {
        *personal.IN_CONVERSATIONS,
        *(table.name for table in load_features(()).registry.all_tables if table.personal),
    }


@only("slack")
async def test_while_the_database_is_locked_nothing_is_confirmed_and_work_then_goes_on(bot, platform, caplog):
    await bot.start(storage={"url": None})
    with contextlib.closing(sqlite3.connect(bot.database, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        await platform.say(platform.dm(), "hello")
        await until(lambda: "database is locked" in caplog.text)
        assert platform.unacknowledged
    await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Re: hello"]


@only("slack")
async def test_while_the_disk_is_full_nothing_is_confirmed_and_work_then_goes_on(bot, platform, caplog):
    await bot.start(storage={"url": None})
    await bot.app.db.write(Statement("PRAGMA max_page_count = 1"))  # which SQLite reports as a full disk
    await platform.say(platform.dm(), "hello " * 3000 + "\nbye")
    await until(lambda: "disk is full" in caplog.text)
    assert platform.unacknowledged
    await bot.app.db._writer.execute("PRAGMA max_page_count = 100000")
    await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Re: bye"]


async def test_pages_of_bookmarks_hold_each_recent_chat_once_even_where_times_tie(db):
    times = {Chat("slack", f"C{number:03}"): number // 120 for number in range(480)}
    for chat, at in (*times.items(), (Chat("discord", "1"), 2)):
        db.write(chats.touch(chats.ChatRecord(chat, chat.key, cursor=str(at))))
        written = db.write(update("chats", "chat", chat.key, active_at=at))
    await written
    listed = []
    while page := await chats.bookmarks(db, "slack", 1, listed[-1] if listed else None):
        assert len(page) <= chats.BOOKMARKS_A_PAGE
        listed += page
    assert [each.chat for each in listed] == sorted(list(times)[120:], key=times.get, reverse=True)
    assert await chats.earliest_cursor(db, "slack") == "0"


async def test_a_long_read_and_a_large_value_arrive_whole_and_leave_the_loop_free(db):
    await db.write(insert("files", id="f", person="p", name="n", mime="m", created_at=0, data=b"x" * 2_000_000))
    assert len((await db.read("SELECT data FROM files"))[0]["data"]) == 2_000_000
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500000) SELECT i FROM n"
    reading, rounds = asyncio.create_task(db.read(f"SELECT count(*) AS rows FROM ({numbers}) AS numbers")), 0
    while not reading.done():
        await asyncio.sleep(0)
        rounds += 1
    assert reading.result()[0]["rows"] == 500_000
    assert rounds > 3


async def test_reads_that_come_together_each_get_their_own_rows_or_fault(db):
    await db.write(fact("a"), fact("b"))
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) SELECT i FROM n"
    given_up = asyncio.create_task(facts(db))
    reads = asyncio.gather(
        db.read_value("SELECT fact FROM memories WHERE fact = ?", "b"),
        db.read("SELECT * FROM no_such_table"),
        db.read("SELECT fact FROM memories WHERE fact = ?", object()),
        db.read_value(f"SELECT count(*) FROM ({numbers}) AS numbers"),
        db.read("SELECT fact FROM memories WHERE fact = ?", "c"),
        facts(db),
        return_exceptions=True,
    )
    await asyncio.sleep(0)
    given_up.cancel()
    first, bad_table, bad_value, *others = await reads
    assert [first, *others] == ["b", 200_000, [], ["a", "b"]]
    assert "no_such_table" in str(bad_table) and isinstance(bad_value, Exception)
    await db.write(fact("c"))
    assert await facts(db) == ["a", "b", "c"]


async def test_a_read_sees_the_write_before_it_however_many_others_are_reading(db):
    async def write_and_read(who):
        for number in range(20):
            await db.write(fact(text := f"{who} {number}"))
            assert await db.read_value("SELECT fact FROM memories WHERE fact = ?", text) == text
            for _ in range(who):
                await facts(db)

    await asyncio.gather(*map(write_and_read, range(8)))
