"""The figures of one period: today, or the last days, in the assistant's time zone."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from zoneinfo import ZoneInfo

from aiohttp import web

from bridge.engine.core import Engine
from bridge.engine.hooks.guards import guarded
from bridge.storage import reports
from bridge.storage.database import Database, Row, Statement
from bridge.storage.reports import Reports, ResultPage
from bridge.web.dashboard.listings import page_in, paged
from bridge.web.responses import json_response, number, picked
from bridge.web.views import Json

MOST_DAYS = 30
MOST_SPENT_FIRST = "money DESC, tokens DESC, person"
SETTLED_AFTER = 300  # seconds; a turn's row is written a little after the time that it gives

Span = tuple[float, float]
Lengths = dict[str, Counter[float]]  # for each ending, model or person: how many turns took each number of seconds


class Counts:
    """A span that is over cannot gain turns, so it is counted once."""

    def __init__(self, count: Callable[[float, float], Statement]) -> None:
        self._count, self._settled = count, dict[Span, Lengths]()

    async def of(self, db: Database, spans: list[Span]) -> list[Lengths]:
        now = time.time()
        missing = [span for span in spans if span not in self._settled and span[0] <= now]
        found = await db.read_all(*(self._count(*span) for span in missing))
        known = self._settled | dict(zip(missing, map(_lengths, found), strict=True))
        oldest, latest = now - (MOST_DAYS + 1) * 24 * 3600, now - SETTLED_AFTER
        self._settled = {span: lengths for span, lengths in known.items() if span[0] > oldest and span[1] < latest}
        return [known.get(span, {}) for span in spans]


class Charts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reader = Reports(engine.db)  # their own, so that no list waits for a month's figures
        self._model_reader = Reports(engine.db)  # the slowest part runs beside the rest
        self._by_ending, self._by_model = Counts(reports.turns_ended), Counts(reports.turns_by_model)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/charts", self._charts),
            web.get("/api/charts/models", self._models),
            web.get("/api/charts/people", self._people),
        ]

    async def _charts(self, request: web.Request) -> web.Response:
        days, spans = self._period(request)
        async with self._reader.reading() as db:
            counted = await self._by_ending.of(db, spans)
            steps = [{"start": span[0], **_summary([each])} for span, each in zip(spans, counted, strict=True)]
            return json_response({"steps": steps, **_summary(counted), **await self._added(db, "charts", days)})

    async def _models(self, request: web.Request) -> web.Response:
        days, spans = self._period(request)
        async with self._model_reader.reading() as db:
            spend = (await self._added(db, "models", days)).get("spend", {})
            rows = _table(await self._by_model.of(db, spans), spend)
        configured = {label: {"name": model.name} for label, model in self._engine.settings.config.all_models.items()}
        return json_response({"rows": [row | configured.get(row["id"], {}) for row in rows]})

    async def _people(self, request: web.Request) -> web.Response:
        """A page of those who spent, since counting everyone's turns apart would take too long."""
        if not (spenders := self._engine.registry.spenders):
            return json_response(paged([], ResultPage([], 0)))
        days, spans = self._period(request)
        async with self._reader.reading() as db:
            found = await reports.page_of(db, spenders(days), MOST_SPENT_FIRST, page_in(request), is_short=True)
            spend = {row["person"]: picked(row, "name tokens money") for row in found.rows}
            rows = await reports.turns_by_person(db, spans[0][0], spans[-1][1], list(spend)) if spend else []
        return json_response(paged(_table([_lengths(rows)], spend), found))

    def _period(self, request: web.Request) -> tuple[list[str], list[Span]]:
        """Its dates, and a span for each bar: the hours of one day, or else the days."""
        count = number(request, "days", 1, MOST_DAYS)
        now = datetime.now(ZoneInfo(self._engine.settings.config.assistant.timezone))
        today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        midnights = [today + timedelta(days=offset) for offset in range(1 - count, 2)]
        edges = [int(midnight.timestamp()) for midnight in midnights]
        edges = [*range(edges[0], edges[1], 3600), edges[1]] if count == 1 else edges
        return [day.date().isoformat() for day in midnights[:-1]], list(pairwise(map(float, edges)))

    async def _added(self, db: Database, view: str, days: list[str]) -> Json:
        added: Json = {}
        for report in (report for name, report in self._engine.registry.reports if name == view):
            with guarded(report):
                added |= await report(db, days)
        return added


def _lengths(rows: list[Row]) -> Lengths:
    lengths: Lengths = defaultdict(Counter)
    for row in rows:
        lengths[row["name"]][row["tenths"] / 10] += row["turns"]
    return dict(lengths)


def _summary(counted: list[Lengths]) -> Json:
    endings = Counter[str]()
    for lengths in counted:
        endings.update({ending: turns.total() for ending, turns in lengths.items()})
    return {"endings": endings, **_latency(turns for lengths in counted for turns in lengths.values())}


def _table(counted: list[Lengths], spend: dict[str, Json]) -> list[Json]:
    names = dict.fromkeys([*spend, *(name for lengths in counted for name in lengths)])
    return [
        {"id": name, **spend.get(name, {}), **_latency(lengths[name] for lengths in counted if name in lengths)}
        for name in names
    ]


def _latency(parts: Iterable[Counter[float]]) -> Json:
    turns = Counter[float]()
    for part in parts:
        turns.update(part)
    seconds, total = sorted(turns), turns.total()
    ranks = list(zip(seconds, accumulate(turns[length] for length in seconds), strict=True))
    median, p95 = (next((length for length, rank in ranks if rank >= share * total), None) for share in (0.5, 0.95))
    return {"turns": total, "median": median, "p95": p95}
