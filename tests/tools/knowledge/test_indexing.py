"""Searching the admin's documents."""

import asyncio
import itertools
import os
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.api import search_terms, searches
from bridge.app.plugins import load_config
from bridge.common.errors import AdminError
from bridge.engine.hooks.context import ToolError
from bridge.features.knowledge import indexer, listing, search
from bridge.features.knowledge import store as knowledge
from bridge.features.knowledge.links import DocsSite
from bridge.features.knowledge.passages import LONGEST_PASSAGE, passages
from chatbridge_testkit.model import KEY, calls, says
from chatbridge_testkit.waiting import until
from tests.fakes.fixtures import only
from tests.media.office import docx, xlsx
from tests.media.samples import pdf
from tests.tools.mcp_sample import converse, offered, use


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("How many days of holiday do I get?", "[handbook.md > Handbook > Holidays]\nEmployees get 25 days"),
        ("what do I do with a receipt", "[handbook.md > Handbook > Expenses]"),
        ("Are there any refunds?", "[shop/returns.txt]"),
        ("RETURN", "[shop/returns.txt]"),
        ("请问我们的年假有多少天？", "[zh/假期.md]"),
        ("ｖｐｎ怎么连", "[zh/网络.md]"),
        ("猫行吗", "[zh/网络.md]"),
        ("猫", "[zh/网络.md]"),
        ("¿Dónde está la factura del almacen?", "[es.txt]"),
        ("Кому отдать заявление об отпуске?", "[ru.txt]"),
        ("what is it", "[chatter.txt]"),
        ('NEAR(parcel" OR * terms: -x ^ {a} AND \0 \ud800', "[shop/returns.txt]"),
        ("parcel " + "zebra " * 50_000, "[shop/returns.txt]"),
        ("zebra", search.NOTHING_FOUND),
    ],
    ids=range(14),
)
async def test_a_question_finds_its_passage_first(library, query, best):
    library.worker()
    assert (await library.search(query)).startswith(best)


@given(st.text())
def test_terms_hold_nothing_that_a_query_language_could_read(text):
    asked = {term for attempt in searches(text) for term in attempt}
    for term in asked:
        assert term and all(character.isalnum() or not character.isascii() for character in term)
    assert asked <= set(search_terms(text))


@given(st.lists(st.sampled_from(["word ", "句子。", "\n", "\n\n", "x" * 700, "```\n", "\n# Title\n", "\n## Sub\n"])))
def test_passages_are_short_and_lose_no_text(parts):
    numbers = itertools.count()  # equal passages of one file are kept once
    text = re.sub("[wx句]", lambda found: found[0] + chr(0x5B00 + next(numbers) % 1999), "".join(parts))
    found = passages("", "a.md", text, DocsSite())
    assert all(0 < len(passage.text) <= LONGEST_PASSAGE for passage in found)
    for piece in "wx句":
        assert sum(passage.text.count(piece) for passage in found) == text.count(piece)
    for title in "Title", "Sub":
        assert (title in text) == any(title in passage.heading + passage.text for passage in found)


async def test_one_long_file_does_not_crowd_out_the_others(library):
    library.write("long.md", "".join(f"# Part {number}\n\nwalrus walrus\n\n" for number in range(20)))
    library.write("short.md", "A walrus is a large animal.")
    library.worker()
    found = await library.search("walrus")
    assert (found.count("[long.md"), found.count("[short.md")) == (5, 1)


async def test_a_rare_word_wins_where_the_common_ones_are_too_many_to_scan(library, monkeypatch):
    monkeypatch.setattr("bridge.features.knowledge.ranking.MOST_POSTINGS", 100)
    library.write("many.md", "".join(f"# Part {number}\n\nice sea\n\n" for number in range(600)))
    library.write("one.md", "# A\n\nwalrus sand\n\n# B\n\nwalrus ice")
    library.worker()
    assert (await library.search("ice sea walrus")).startswith("[one.md > B]")
    await library.stop()
    library.worker()
    assert (await library.search("599")).startswith("[many.md > Part 599]")
    assert len(library.indexer.index.files["many.md"]) == 600


async def test_a_file_that_keeps_changing_does_not_grow_the_index(library):
    library.worker()
    for number in range(12):
        library.write("log.txt", f"walrus {number}")
        await library.until_found("walrus", f"[log.txt]\nwalrus {number}")
    assert len(library.indexer.index.ids) < 14
    assert (await library.search("parcel")).startswith("[shop/returns.txt]")


async def test_added_changed_and_deleted_files_are_picked_up_by_two_workers_at_once(library):
    library.worker()
    library.worker()
    library.write("new.txt", "walrus " * 30_000)
    await library.until_found("walrus", "[new.txt]")
    library.write("new.txt", "narwhal")
    await library.until_found("walrus", search.NOTHING_FOUND)
    await library.until_found("narwhal", "[new.txt]\nnarwhal")
    (library.folder / "new.txt").unlink()
    await library.until_found("narwhal", search.NOTHING_FOUND)


async def test_a_restart_indexes_only_what_changed_meanwhile(library, monkeypatch):
    library.worker()
    await library.search("parcel")
    await library.stop()
    shutil.rmtree(library.folder / "shop")
    before = (library.folder / "es.txt").stat()
    library.write("es.txt", "walrus".ljust(before.st_size))
    os.utime(library.folder / "es.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    replaced, replace = [], knowledge.replace
    monkeypatch.setattr(
        knowledge, "replace", lambda *given, **more: replaced.append(given[2]) or replace(*given, **more)
    )

    library.worker()
    assert await library.search("parcel walrus") == "[es.txt]\nwalrus"
    assert sorted(replaced) == ["es.txt", "shop/returns.txt"]


async def test_what_is_outside_hidden_or_unreadable_is_left_out(library, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(listing, "LARGEST_FILE", 5000)
    (tmp_path / "outside.txt").write_text("walrus")
    (library.folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (library.folder / "up").symlink_to(tmp_path)
    (library.folder / "loop.txt").symlink_to("loop.txt")
    (library.folder / "alias.txt").symlink_to(".data/real.txt")
    os.mkfifo(library.folder / "pipe.txt")
    library.write(".data/real.txt", "narwhal")
    library.write(os.fsdecode(b"odd\xff.txt"), "beluga")
    for name in ".hidden.md", ".git/notes.md", "config.toml", "node_modules/a/README.md", "login.json":
        library.write(name, "walrus")
    (library.folder / "login.json").chmod(0o600)
    caplog.set_level("INFO")
    library.write("large.txt", "walrus " * 1000)
    library.write("binary.txt", b"\x7fELF\2\1\0\0\0\0walrus")
    library.write("broken.pdf", "walrus")
    library.worker()
    await until(library.indexer.current.is_set, 60)

    assert await library.search("walrus") == search.NOTHING_FOUND
    assert await library.search("narwhal") == "[alias.txt]\nnarwhal"
    assert await library.search("beluga") == "[odd?.txt]\nbeluga"
    for name, reason in ("large.txt", "larger"), ("binary.txt", "not text"), ("broken.pdf", "damaged"):
        assert caplog.text.count(f"{name} is left out of the knowledge: it is {reason}") == 1
    assert "login.json is left out of the knowledge: it may hold keys" in caplog.text
    assert "indexed 9 of 13 documents, in 10 passages. Skipped: 3 links or special files, 1 linked" in caplog.text


async def test_office_files_pages_and_old_encodings_are_indexed(library):
    library.write("rules.docx", docx("Feed the walrus.", heading="Mornings"))
    library.write("stock.xlsx", xlsx([["narwhal", (1067, "00000")]]))
    library.write("page.html", "<h1>Whales</h1><p>The <b>beluga</b> sings.</p>")
    library.write("api.yaml", "orca: true")
    library.write("staff.csv", "Müller;12 €".encode("cp1252"))
    library.worker()
    await until(library.indexer.current.is_set, 60)

    for query, parts in {
        "walrus": ("rules.docx", "Mornings]", "Feed the walrus."),
        "01067": ("stock.xlsx", "narwhal"),
        "beluga": ("page.html", "Whales]"),
        "orca": ("api.yaml", "orca: true"),
        "Müller": ("Müller;12 €",),
    }.items():
        found = await library.search(query)
        assert all(part in found for part in parts), found


async def test_too_many_files_are_refused_until_there_are_fewer(library, monkeypatch, caplog):
    monkeypatch.setattr(listing, "MOST_FILES", 6)
    library.worker()
    with pytest.raises(ToolError, match="cannot be read now"):
        await library.search("parcel")
    assert "it has more than 6 documents" in caplog.text
    (library.folder / "es.txt").unlink()
    await until(lambda: not library.indexer.trouble)
    await library.until_found("parcel", "[shop/returns.txt]")


async def test_a_search_during_long_indexing_says_that_it_is_incomplete(library, monkeypatch):
    reading = asyncio.Event()

    async def slow(*_, **__):
        reading.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(indexer, "read_document", slow)
    monkeypatch.setattr("bridge.features.knowledge.library.INDEXING_WAIT", 0.01)
    library.worker()
    await reading.wait()
    assert (await library.search("parcel")).startswith(search.INCOMPLETE)


def test_a_missing_folder_is_refused_on_load(tmp_path):
    (file := tmp_path / "config.toml").write_text('[knowledge]\nfolder = "nowhere"')
    with pytest.raises(AdminError, match=r"knowledge\.folder: there is no folder at .*nowhere"):
        load_config(file)


@only("telegram")
async def test_the_model_searches_a_pdf_without_approval_and_gets_no_secret(bot, model):
    await bot.start()
    await converse(bot, model, "Hello.")
    assert "knowledge" not in offered(model)

    (bot.folder / "documents").mkdir()
    (bot.folder / "documents/Manual.PDF").write_bytes(pdf("The boiler is reset with the red lever."))
    (bot.folder / "documents/keys.txt").write_text(f"walrus {KEY}")
    await bot.restart(knowledge={"folder": "documents"})
    await until(lambda: len(bot.rows("SELECT 1 FROM knowledge_files WHERE digest <> ''")) == 2, 60)
    found = await use(bot, model, ("knowledge", {"query": "resetting boilers"}), ("knowledge", {"query": "walrus"}))
    assert found == ["[Manual.PDF]\nThe boiler is reset with the red lever.", "[keys.txt]\nwalrus [hidden]"]


async def test_two_failing_searches_and_a_reply_of_only_reasoning_end_in_a_notice(bot, platform, model, caplog):
    (folder := bot.folder / "documents").mkdir()
    await bot.start(knowledge={"folder": "documents"})
    folder.rmdir()
    await until(lambda: "The knowledge folder cannot be searched" in caplog.text, 90)
    model.respond = lambda _: says("<think>I am stuck.</think>", reasoning="Both failed.")
    await converse(bot, model, calls("knowledge", {"words": 7}), calls("knowledge", {"query": "holidays"}))

    failures = [text for role, text in model.heard() if role == "tool"]
    assert len(failures) == 2 and all(text.startswith("Error:") for text in failures)
    assert platform.texts(platform.dm())[0].startswith(("The model gave no answer", "El modelo no dio ninguna"))
    assert not any("stuck" in text or "Both failed" in text for text in platform.shown[platform.dm()])
    assert [role for role, _ in bot.transcript()] == ["user", "assistant"]
