"""What a server says about its models, for `init` and `doctor`. None of it costs tokens."""

import contextlib
import json
import re
from typing import Any

import aiohttp
from yarl import URL

from bridge.config.schema import Model
from bridge.llm.failures import ModelError, refusal
from bridge.llm.formats import format_for
from bridge.llm.formats.base import count
from channels.errors import MALFORMED
from turnreply import Failure

PAGE = 1000  # the most that Anthropic and Gemini give at once, and far more than they have
MOST_BYTES = 20_000_000
_NOT_FOR_CHAT = re.compile(r"embed|whisper|transcribe|\btts\b|dall-e|gpt-image|moderation|realtime|rerank|\bocr\b")


async def list_models(http: aiohttp.ClientSession, model: Model, seconds: float) -> list[str]:
    """Those that can chat, the newest first where that is known. Raises `ModelError`."""
    wire = format_for(model)
    try:
        if wire.name == "gemini":
            url = wire.below_base("v1beta/models" if wire.base.path == "/" else "models").update_query(pageSize=PAGE)
            entries = (await _fetch(http, model, url, seconds)).get("models") or ()
            able = (entry for entry in entries if "generateContent" in entry.get("supportedGenerationMethods", ()))
            names = [entry["name"].removeprefix("models/") for entry in able]
        else:
            url = wire.below_base("models")
            if wire.name == "anthropic":
                url = wire.url().with_name("models").with_query(wire.base.query).update_query(limit=PAGE)
            answer = await _fetch(http, model, url, seconds)
            entries = answer if isinstance(answer, list) else answer["data"] or ()  # an empty Ollama says null
            names = [entry["id"] for entry in sorted(entries, key=lambda entry: -(entry.get("created") or 0))]
        return [name for name in dict.fromkeys(names) if name.isprintable() and not _NOT_FOR_CHAT.search(name)]
    except MALFORMED:
        raise ModelError(Failure.UNAVAILABLE, "the answer is no list of models") from None


async def served_window(http: aiohttp.ClientSession, model: Model, seconds: float) -> int | None:
    """The tokens that Ollama or llama.cpp has made room for. Ollama knows only while the model is loaded."""
    root = _root(model)
    with contextlib.suppress(ModelError, *MALFORMED):
        for loaded in (await _fetch(http, model, root / "api/ps", seconds))["models"]:
            if loaded["name"].lower() in (model.name.lower(), f"{model.name.lower()}:latest"):
                return count(loaded, "context_length") or None
    with contextlib.suppress(ModelError, *MALFORMED):
        return count(await _fetch(http, model, root / "props", seconds), "default_generation_settings", "n_ctx") or None
    return None


async def is_blind(http: aiohttp.ClientSession, model: Model, seconds: float) -> bool:
    """Whether Ollama says that the model cannot see. It would take a picture all the same, and drop it."""
    with contextlib.suppress(ModelError, *MALFORMED):
        shown = await _fetch(http, model, _root(model) / "api/show", seconds, {"model": model.name})
        return "vision" not in shown["capabilities"]
    return False


def _root(model: Model) -> URL:
    base = URL(model.base_url or "")
    return base.with_path(base.path.rstrip("/").removesuffix("/v1") or "/")


async def _fetch(http: aiohttp.ClientSession, model: Model, url: URL, seconds: float, posted: Any = None) -> Any:
    headers, body = format_for(model).headers(model.api_key.get_secret_value()), bytearray()
    try:
        timeout = aiohttp.ClientTimeout(total=seconds)
        async with http.request(
            "POST" if posted else "GET", url, json=posted, headers=headers, timeout=timeout, allow_redirects=False
        ) as answer:
            async for chunk in answer.content.iter_any():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise ModelError(Failure.UNAVAILABLE, "the answer is too long")
    except (aiohttp.ClientError, OSError) as error:
        reason = str(error) if isinstance(error, aiohttp.ClientConnectorError) else "no answer"
        raise ModelError(Failure.UNAVAILABLE, reason) from None
    if answer.status != 200:
        raise refusal(answer.status, body[:1000].decode(errors="replace"))
    return json.loads(body)
