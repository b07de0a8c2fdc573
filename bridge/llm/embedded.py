"""Makes an endpoint of each configured model, starting those that run here."""

import contextlib
import sys

from pydantic import SecretStr

from bridge.common import secrets
from bridge.config.schema import DEFAULT, Config, Model
from bridge.llm import local, prices
from bridge.llm.endpoint import Endpoint

CONTEXT_TOKENS = 4096


async def open_endpoints(config: Config, stack: contextlib.AsyncExitStack) -> dict[str, Endpoint]:
    if not config.has_model:
        return {DEFAULT: Endpoint(DEFAULT, config.model)}  # which no message reaches
    if not (config.model.base_url or config.model.local):
        print(
            f"Using the embedded model, {local.DEFAULT_MODEL}. It is very small and often wrong.\n"
            "For a better one, run `chatbridge init`, or set base_url, name and api_key under [model] in config.toml.",
            file=sys.stderr,
        )
    prices.look_up_in_background(config.all_models.values())
    return {label: await open_endpoint(label, model, stack) for label, model in config.all_models.items()}


async def open_endpoint(label: str, model: Model, stack: contextlib.AsyncExitStack) -> Endpoint:
    if model.base_url:
        return Endpoint(label, model)
    source, context_tokens = model.local or local.DEFAULT_MODEL, model.context_tokens or CONTEXT_TOKENS
    server = await stack.enter_async_context(local.serve(source, context_tokens=context_tokens))
    secrets.remember([server.api_key])
    served = Model(
        base_url=server.base_url, name=source, api_key=SecretStr(server.api_key), context_tokens=context_tokens
    )
    return _embedded(label, model, served)


def renewed_endpoints(running: dict[str, Endpoint], old: Config, new: Config) -> dict[str, Endpoint]:
    """An unchanged model keeps what has been learnt about it. Each embedded model of `new` must be running."""

    def renewed(label: str, model: Model) -> Endpoint:
        if new.has_model and not model.base_url:
            return _embedded(label, model, running[label].model)
        return running[label] if old.all_models.get(label) == model else Endpoint(label, model)

    prices.look_up_in_background(new.all_models.values())
    return {label: renewed(label, model) for label, model in new.all_models.items()}


def _embedded(label: str, model: Model, served: Model) -> Endpoint:
    fixed = {key: getattr(served, key) for key in ("base_url", "name", "api_key", "context_tokens")}
    abilities = {"vision": False, "tools": model.tools and "tools" in model.model_fields_set}
    return Endpoint(label, model.model_copy(update=fixed | abilities), embedded=True)
