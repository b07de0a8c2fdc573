"""Opens all that the engine needs."""

import contextlib
from collections.abc import AsyncIterator, Sequence

import aiohttp

from bridge.app.plugins import load_features, platform_channel
from bridge.config.schema import Config, Voice
from bridge.engine.core import Engine
from bridge.engine.settings import Settings
from bridge.engine.turns.attachments import Transcriber
from bridge.llm.embedded import open_endpoints
from bridge.llm.models import Models
from bridge.media.speech import LocalTranscriber, RemoteTranscriber
from bridge.storage.database import EngineRunning
from bridge.storage.opening import open_database
from channels import network
from channels.contract import Channel


def platform_channels(config: Config) -> list[Channel]:
    return [platform_channel(config, name) for name in config.platforms]


@contextlib.asynccontextmanager
async def open_app(
    settings: Settings, channels: Sequence[Channel], *, with_web: bool = True, shared: bool = True
) -> AsyncIterator[Engine]:
    config = settings.config
    registry = load_features(config.plugins).registry
    async with contextlib.AsyncExitStack() as stack:
        sole = next((channel.name for channel in channels if channel.capabilities.one_worker), None)
        opening = open_database(config.storage, registry.migrations, as_engine=True, shared=shared and not sole)
        try:
            db = await stack.enter_async_context(opening)
        except EngineRunning as error:
            if sole:
                raise EngineRunning(f"{error} With [{sole}] there can be only one worker.") from None
            raise
        http = await stack.enter_async_context(http_session())
        models = Models(lambda: settings.config.limits, http, await open_endpoints(config, stack))
        engine = Engine(settings, db, models, channels, registry)
        engine.attachments.transcriber = transcriber(config.voice, http)
        if with_web and config.web.enabled:
            from bridge.web.site import Site

            Site(engine).attach()
        if with_web and (config.web.hooks_port or not config.web.enabled):
            registry.jobs.append(lambda _: _serve_open_routes(engine))
        yield engine


async def _serve_open_routes(engine: Engine) -> None:
    await engine.settings.until(lambda: any(route.is_used(engine.settings) for route in engine.registry.open_routes))
    from bridge.web.listening import serve_open_routes

    await serve_open_routes(engine)


def http_session() -> aiohttp.ClientSession:
    """Each caller sets its own time limits, and the model slots cap the connections."""
    return network.session(timeout=aiohttp.ClientTimeout(total=None, sock_connect=10))


def transcriber(voice: Voice | None, http: aiohttp.ClientSession) -> Transcriber | None:
    if voice and voice.base_url:
        return RemoteTranscriber(http, voice.base_url, voice.name, voice.api_key.get_secret_value())
    return LocalTranscriber(voice.local) if voice and voice.local else None
