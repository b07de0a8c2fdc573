"""Finds the rows that best match some terms, at a cost that does not grow with the conversation."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bridge.api import Database, Statement
from bridge.features.archive.indexing import NUMBERS, hashed
from bridge.features.archive.lines import SHELVES, Shelf

DEPTH = 300  # of each term's rows, the latest are read

Lists = dict[int, list[int]]  # each term's rows in one table, newest first


class Match(NamedTuple):
    score: float
    shelf: Shelf
    id: int


async def rank(db: Database, conversations: Sequence[str], terms: Sequence[str]) -> tuple[list[Match], bool]:
    """Best first, and whether a term has older rows too. A rare term counts for more."""
    places = [(shelf, hashed(conversation, terms)) for conversation in conversations for shelf in SHELVES]
    latest = "SELECT line FROM {} WHERE term = ? ORDER BY line DESC LIMIT " + str(DEPTH)
    answers = iter(
        await db.read_all(*(Statement(latest.format(shelf.terms), (key,)) for shelf, keys in places for key in keys))
    )
    found = [(shelf, {key: [row["line"] for row in next(answers)] for key in keys}) for shelf, keys in places]
    counts = [sum(map(len, each)) for each in zip(*(lists.values() for _, lists in found), strict=True)]
    weights = [math.log(2 + DEPTH / (count or 1)) for count in counts]
    matches, is_cut = [], any(len(ids) == DEPTH for _, lists in found for ids in lists.values())
    for shelf, lists in found:
        await _deepen(db, shelf, lists)
        scores = defaultdict[int, float](float)
        for ids, weight in zip(lists.values(), weights, strict=True):
            for row_id in ids:
                scores[row_id] += weight
        matches += [Match(score, shelf, row_id) for row_id, score in scores.items()]
    return sorted(matches, key=lambda match: (-match.score, -match.id)), is_cut


async def _deepen(db: Database, shelf: Shelf, lists: Lists) -> None:
    """Adds to each common term the older rows of the rarer ones that have it too."""
    rarest_first = sorted(lists.values(), key=lambda ids: (len(ids), ids[-1:]))
    candidates = list(dict.fromkeys(row_id for ids in rarest_first for row_id in ids))[:DEPTH]
    for key, ids in lists.items():
        if len(ids) == DEPTH and (older := [row_id for row_id in candidates if row_id < ids[-1]]):
            # As a join or an IN list, PostgreSQL would walk through all of the term's rows.
            has_term = f"(SELECT 1 FROM {shelf.terms} WHERE term = ? AND line = value) = 1"
            sql = f"SELECT value FROM {NUMBERS[db.dialect]} WHERE {has_term}"
            ids += [row["value"] for row in await db.read(sql, json.dumps(older), key)]
