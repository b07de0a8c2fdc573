"""What a request costs: by the config, else as the provider reports, else by the prices of known models."""

import asyncio
import json
import logging
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bridge.config.schema import Model
from bridge.llm.response import TokenUsage

log = logging.getLogger(__name__)

TOKENS_PER_PRICE = 1_000_000
LOOK_UP_SECONDS = 30
LOOPBACK = ("https://localhost", "https://127.", "https://[::1]")


class Rates(NamedTuple):
    """For a million tokens."""

    fresh: float
    written: float
    cached: float
    cache_written: float


class KnownModel(NamedTuple):
    context_tokens: int | None
    tiers: list[tuple[int, Rates]]  # in rising order; each holds for a prompt of more than that many tokens


_UNKNOWN = Rates(1, 1, 1, 1)  # of these two, only the proportions are used
_UNKNOWN_CLAUDE = Rates(1, 1, 0.1, 1.25)
_known: dict[tuple[str, str], KnownModel | None] = {}
_looking = threading.Lock()


def known(model: Model) -> KnownModel | None:
    """None also until it has been looked up."""
    return _known.get((model.base_url or "", model.name))


def look_up(models: Iterable[Model]) -> None:
    """Blocks. A child process reads genai-prices, which would take 40 MB of this one for good."""
    with _looking:
        if not (wanted := _not_looked_up(models)):
            return
        command = [sys.executable, "-P", "-m", "bridge.llm.price_list", json.dumps(wanted)]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=LOOK_UP_SECONDS, check=True
            )
            for key, found in zip(wanted, json.loads(done.stdout), strict=True):
                _known[key] = found and KnownModel(found[0], [(start, Rates(*rates)) for start, rates in found[1]])
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            log.warning("Could not look up the models' prices and windows: %s", getattr(error, "stderr", 0) or error)


def look_up_in_background(models: Iterable[Model]) -> None:
    if _not_looked_up(models := list(models)):
        threading.Thread(target=look_up, args=[models], daemon=True).start()


async def wait_for_look_up() -> bool:
    """Whether one was running. Until it ends, a model's window may seem smaller than it is."""
    if running := _looking.locked():
        await asyncio.to_thread(look_up, [])
    return running


def _not_looked_up(models: Iterable[Model]) -> list[tuple[str, str]]:
    keys = dict.fromkeys((model.base_url or "", model.name) for model in models)
    hosted = (key for key in keys if key[0].startswith("https://") and not key[0].startswith(LOOPBACK))
    return [key for key in hosted if key not in _known]


def unpriced(models: Mapping[str, Model]) -> list[str]:
    """The names of the remote ones whose prices are neither set nor known. Blocks, unless all are set."""
    unset = {
        name: model
        for name, model in models.items()
        if model.base_url and not {"price_in", "price_out"} <= model.model_fields_set
    }
    if unset:
        look_up(unset.values())
    return [name for name, model in unset.items() if _listed(model, 0) is None]


def is_free(model: Model) -> bool:
    rates = _rates(model, 0)
    return not (rates.fresh or rates.written)


def cost_of(model: Model, usage: TokenUsage) -> float:
    """The config's prices come first, since they may be in another currency than the provider's."""
    if usage.cost is not None and not {"price_in", "price_out"} & model.model_fields_set:
        return usage.cost
    rates = _rates(model, usage.tokens_in)
    return (_weighed_prompt(usage, rates) + usage.tokens_out * rates.written) / TOKENS_PER_PRICE


def weighed_tokens(model: Model, usage: TokenUsage) -> int:
    """In and out, with a cached token as the share of a fresh one that it costs."""
    rates = _rates(model, usage.tokens_in)
    rates = rates if rates.fresh else _proportions(model, usage.tokens_in)
    return round(_weighed_prompt(usage, rates) / rates.fresh) + usage.tokens_out


def _weighed_prompt(usage: TokenUsage, rates: Rates) -> float:
    fresh = max(0, usage.tokens_in - usage.cached - usage.cache_written)
    return fresh * rates.fresh + usage.cached * rates.cached + usage.cache_written * rates.cache_written


def _rates(model: Model, prompt: int) -> Rates:
    listed, given = _listed(model, prompt) or Rates(0, 0, 0, 0), model.model_fields_set
    fresh = model.price_in if "price_in" in given else listed.fresh
    written = model.price_out if "price_out" in given else listed.written
    usual = _proportions(model, prompt)
    cached = fresh * usual.cached / usual.fresh if model.price_cached is None else model.price_cached
    return Rates(fresh, written, cached, fresh * usual.cache_written / usual.fresh)


def _proportions(model: Model, prompt: int) -> Rates:
    if (listed := _listed(model, prompt)) and listed.fresh:
        return listed
    return _UNKNOWN_CLAUDE if model.api == "anthropic" or "claude" in model.name else _UNKNOWN


def _listed(model: Model, prompt: int) -> Rates | None:
    tiers = found.tiers if (found := known(model)) else []
    return next((rates for start, rates in reversed(tiers) if prompt > start or not start), None)
