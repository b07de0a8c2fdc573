"""Prometheus metrics. Counters are this worker's; the gauges of waiting work are the whole database's."""

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder

from bridge.engine.core import Engine
from bridge.engine.health import Health
from bridge.engine.hooks.context import TurnContext, TurnEnd
from bridge.storage import reports

SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 90, 180, 600)


class Metrics:
    def __init__(self, engine: Engine, health: Health) -> None:
        self._engine, self._health = engine, health
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._turns = Counter("chatbridge_turns", "Turns ended", ["platform", "ending", "failure"], registry=registry)
        self._tokens = Counter("chatbridge_tokens", "Tokens used", ["model", "direction"], registry=registry)
        self._seconds = Histogram(
            "chatbridge_turn_seconds", "From a message's arrival to its ending", buckets=SECONDS, registry=registry
        )
        self._healthy = Gauge("chatbridge_healthy", "1 if /healthz passes", registry=registry)
        self._up = Gauge("chatbridge_platform_up", "1 if the platform receives", ["platform"], registry=registry)
        self._open = Gauge("chatbridge_open_work", "Messages, turns and sends not done", ["kind"], registry=registry)
        self._oldest = Gauge("chatbridge_oldest_waiting_seconds", "The longest wait for an answer", registry=registry)

    def turn_ended(self, turn: TurnContext, end: TurnEnd) -> None:
        self._turns.labels(turn.record.chat.platform, end.outcome.ending, end.outcome.failure or "").inc()
        self._seconds.observe(end.seconds)
        for use in end.uses:
            self._tokens.labels(use.model, "in").inc(max(use.tokens_in, 0))
            self._tokens.labels(use.model, "out").inc(max(use.tokens_out, 0))

    async def scrape(self, request: web.Request) -> web.Response:
        checkup, counts = await self._health.check(), await reports.open_counts(self._engine.db)
        self._healthy.set(not checkup.causes)
        self._oldest.set(checkup.oldest_waiting)
        for name, platform in self._engine.platforms.items():
            self._up.labels(name).set(not platform.trouble)
        for kind in ("messages", "turns", "sends"):
            self._open.labels(kind).set(counts[kind])
        encode, media_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._registry), headers={"Content-Type": media_type})
