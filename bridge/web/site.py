"""Puts the server together."""

import asyncio
import functools
from importlib.resources import files

from aiohttp import web

from bridge.engine.core import Engine
from bridge.engine.delivery.platforms import Platform
from bridge.engine.health import Health
from bridge.web import dashboard, downloads, uploads
from bridge.web.channel import WebChannel
from bridge.web.chat import ChatApi
from bridge.web.chat_list import ChatList
from bridge.web.events import Events
from bridge.web.gate import PAGES, Gate
from bridge.web.listening import listening, open_routes
from bridge.web.metrics import Metrics
from bridge.web.responses import LARGEST_BODY, Problem, json_response
from bridge.web.typesetting import Typesetting
from channels.errors import Misconfigured
from channels.web import NAME

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Site:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._db = engine, engine.db
        self._health, self._events = Health(engine.bot), Events(engine.db, engine.settings)
        self._metrics = Metrics(engine, self._health)

    def attach(self) -> None:
        engine = self._engine
        engine.platforms[NAME] = platform = Platform(WebChannel(self._db, self._events, self.serve), engine.settings)
        engine.registry.before_turn.insert(0, self._events.turn_began)
        engine.registry.after_commit += [self._events.turn_ended, self._metrics.turn_ended]

        engine.registry.on_change.append(self._events.changed)
        engine.registry.jobs += [lambda _: engine.listen(platform), lambda _: self._events.relay()]
        engine.registry.jobs.append(lambda _: uploads.keep_tidy(self._db))

    async def serve(self) -> None:
        config, gate = self._engine.settings.config.web, Gate(self._engine.settings.config, self._db)
        try:
            async with listening(self._application(gate), config.host, config.port) as port:
                # Printed, not logged: logs are shipped elsewhere, and the link may hold the token.
                print(f"Web chat and dashboard: {gate.invitation(port)}", flush=True)
                await asyncio.Event().wait()
        except Misconfigured as error:
            raise Misconfigured(f"{error} The bot runs without its web pages.") from None

    def _application(self, gate: Gate) -> web.Application:
        async def socket(request: web.Request) -> web.WebSocketResponse:
            return await self._events.socket(request, gate.login_of(request))

        engine = self._engine
        application = web.Application(middlewares=[gate.middleware], client_max_size=LARGEST_BODY)
        application.on_response_prepare.append(gate.add_headers)
        application.on_shutdown.append(self._events.close)
        application.on_cleanup.append((typesetting := Typesetting()).close)
        gate.open_routes.update(application.add_routes(open_routes(engine)))
        application.add_routes(
            [
                *(web.get(path, _file) for path in (*PAGES, "/static/{name}")),
                web.get("/healthz", self._healthz),
                web.get("/metrics", self._metrics.scrape),
                web.get("/api/events", socket),
                web.get(downloads.PATH, functools.partial(downloads.download, self._db)),
                *gate.routes(),
                web.post("/api/typeset", typesetting.serve),
                *ChatApi(engine, self._events).routes(),
                *ChatList(engine, self._events).routes(),
                *dashboard.routes(engine, self._health),
            ]
        )
        return application

    async def _healthz(self, _: web.Request) -> web.Response:
        checkup = await self._health.check()
        causes, oldest = list(checkup.causes.values()), round(checkup.oldest_waiting, 1)
        return json_response(
            {"ok": not causes, "causes": causes, "oldest_waiting_seconds": oldest}, 503 if causes else 200
        )


@functools.cache
def _static_files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in files("bridge.web").joinpath("static").iterdir()}


async def _file(request: web.Request) -> web.Response:
    name = PAGES.get(request.path) or request.match_info["name"]
    if not (body := _static_files().get(name)):
        raise Problem(404, "There is no such file.")
    return web.Response(body=body, content_type=MEDIA_TYPES[name.rpartition(".")[2]], charset="utf-8")
