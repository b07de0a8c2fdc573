"""The passages of the knowledge folder, and their full-text index."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.api import Database, Row, Statement, insert, upsert

# Terms are lower-case words. A passage keeps its own with spaces between.
SEARCH = {
    "sqlite": """
        SELECT path, heading, text FROM knowledge_passages JOIN (
            SELECT rowid AS found, bm25(knowledge_index) AS score FROM knowledge_index
            WHERE knowledge_index MATCH '"' || replace(?, ' ', '" OR "') || '"' ORDER BY score LIMIT ?
        ) ON id = found ORDER BY score""",
    # ts_rank does not know which words are rare, so each term is weighed here by how few passages have it.
    "postgres": """
        SELECT path, heading, text FROM knowledge_passages JOIN (
            SELECT found, sum(weight) AS score FROM unnest(string_to_array(?, ' ')) AS term, LATERAL (
                SELECT array_agg(id) AS ids,
                    ln(1 + (SELECT count(*) FROM knowledge_passages) / (count(*) + 0.5::float8)) AS weight
                FROM knowledge_passages WHERE vector @@ quote_literal(term)::tsquery
            ) AS matches, unnest(ids) AS found GROUP BY found ORDER BY score DESC, found LIMIT ?
        ) AS best ON id = found ORDER BY score DESC, length(terms)""",
}


async def search(db: Database, terms: Iterable[str], most: int) -> list[Row]:
    """The passages that have any of the terms, best first."""
    return await db.read(SEARCH[db.dialect], " ".join(terms), most)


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
