"""The passages of the knowledge folder, and their full-text index."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.storage.database import Database, Row, Statement, insert, upsert

# Only FULL_TEXT_INDEX and `search` are particular to SQLite. Terms arrive as lower-case words with spaces between.
FULL_TEXT_INDEX = [
    Statement(
        "CREATE VIRTUAL TABLE IF NOT EXISTS knowledge_index"
        " USING fts5(terms, content = knowledge_passages, content_rowid = id, tokenize = ascii)"
    ),
    Statement(
        "CREATE TRIGGER IF NOT EXISTS knowledge_added AFTER INSERT ON knowledge_passages BEGIN"
        " INSERT INTO knowledge_index (rowid, terms) VALUES (new.id, new.terms); END"
    ),
    Statement(
        "CREATE TRIGGER IF NOT EXISTS knowledge_removed AFTER DELETE ON knowledge_passages BEGIN"
        " INSERT INTO knowledge_index (knowledge_index, rowid, terms) VALUES ('delete', old.id, old.terms); END"
    ),
]


async def search(db: Database, terms: Iterable[str], most: int) -> list[Row]:
    """The passages that have any of the terms, best first."""
    return await db.read(
        "SELECT path, heading, text FROM knowledge_passages JOIN ("
        " SELECT rowid AS found, bm25(knowledge_index) AS score FROM knowledge_index"
        " WHERE knowledge_index MATCH ? ORDER BY score LIMIT ?"
        ") ON id = found ORDER BY score",
        " OR ".join(f'"{term}"' for term in terms),
        most,
    )


class Passage(NamedTuple):
    heading: str
    text: str
    terms: str


BATCH = 50  # passages in one transaction, which every turn's next write may have to wait for


async def digests(db: Database) -> dict[str, str]:
    return {row["path"]: row["digest"] for row in await db.read("SELECT * FROM knowledge_files")}


async def replace(db: Database, path: str, digest: str | None, passages: Sequence[Passage] = ()) -> None:
    """With no digest, the file is forgotten. Safe to interrupt, and to run in several workers at once."""
    rows = await db.read("SELECT coalesce(max(number) + 1, 0) AS count FROM knowledge_passages WHERE path = ?", path)
    steps = [_mark(path, "")]
    for start in reversed(range(0, max(rows[0]["count"], len(passages)), BATCH)):
        sql = "DELETE FROM knowledge_passages WHERE path = ? AND number >= ? AND number < ?"
        steps.append(Statement(sql, (path, start, start + BATCH)))
        for number, passage in enumerate(passages[start : start + BATCH], start):
            steps.append(insert("knowledge_passages", "DO NOTHING", path=path, number=number, **passage._asdict()))
        if start:
            await db.write(*steps)
            steps = []
    await db.write(
        *steps, _mark(path, digest) if digest else Statement("DELETE FROM knowledge_files WHERE path = ?", (path,))
    )


def _mark(path: str, digest: str) -> Statement:
    return upsert("knowledge_files", "path", path=path, digest=digest)
