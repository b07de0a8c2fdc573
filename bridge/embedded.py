"""Makes an endpoint of each configured model, starting those that run here."""

import contextlib
import sys

from pydantic import SecretStr

from bridge import local, secrets
from bridge.agent.endpoint import Endpoint
from bridge.config.schema import Config, Model
from bridge.errors import AdminError

CONTEXT_TOKENS = 4096


async def open_endpoints(config: Config, stack: contextlib.AsyncExitStack) -> dict[str, Endpoint]:
    return {
        label: Endpoint(label, model) if model.base_url else await _embedded(label, model, stack)
        for label, model in config.all_models.items()
    }


async def _embedded(label: str, model: Model, stack: contextlib.AsyncExitStack) -> Endpoint:
    source, context_tokens = model.local or local.DEFAULT_MODEL, model.context_tokens or CONTEXT_TOKENS
    if not model.local:
        print(
            f"Using the embedded model, {source}. It is very small and often wrong.\n"
            "For a better one, set base_url, name and api_key under [model] in config.toml.",
            file=sys.stderr,
        )
    try:
        server = await stack.enter_async_context(local.serve(source, context_tokens=context_tokens))
    except local.LocalModelError as error:
        raise AdminError(str(error)) from None
    secrets.remember([server.api_key])
    served = {
        "base_url": server.base_url,
        "name": source,
        "api_key": SecretStr(server.api_key),
        "context_tokens": context_tokens,
        "vision": False,
        "tools": model.tools and "tools" in model.model_fields_set,
    }
    return Endpoint(label, model.model_copy(update=served), embedded=True)
