"""What a request is charged."""

import asyncio
import json
import sys

import pytest

from bridge.app.plugins import load_config
from bridge.common.errors import AdminError
from bridge.config.schema import Model
from bridge.llm import prices
from bridge.llm.endpoint import DEFAULT_CONTEXT_TOKENS, Endpoint
from bridge.llm.formats.base import openai_usage
from bridge.llm.response import TokenUsage
from chatbridge_testkit.model import fails, says
from chatbridge_testkit.waiting import until
from tests.engine.helpers import NO_RETRIES, tool
from tests.fakes.fixtures import only

CLAUDE = {"base_url": "https://api.anthropic.com/v1", "name": "claude-sonnet-4-5"}
UNKNOWN = {"base_url": "https://api.anthropic.com/v1", "name": "no-such-model"}
CACHED = TokenUsage(100_000, 1000, cached=80_000, cache_written=10_000)


def test_a_known_model_has_prices_and_a_window_unless_the_config_sets_them():
    known, unknown = Model(**CLAUDE), Model(**UNKNOWN)
    prices.look_up([known, unknown])
    assert "genai_prices" not in sys.modules
    assert prices.cost_of(known, CACHED) == pytest.approx(0.03 + 0.024 + 0.0375 + 0.015)
    assert prices.cost_of(known, TokenUsage(300_000, 0)) == pytest.approx(1.8)  # a long prompt costs double
    assert prices.weighed_tokens(known, CACHED) == 10_000 + 8000 + 12_500 + 1000
    assert prices.cost_of(Model(**CLAUDE, price_in=30, price_out=0), CACHED) == pytest.approx(0.915)
    assert prices.unpriced({"known": known, "unknown": unknown}) == ["unknown"]
    models = (known, unknown, Model(**CLAUDE, context_tokens=9000))
    assert [Endpoint("", model).context_tokens for model in models] == [200_000, DEFAULT_CONTEXT_TOKENS, 9000]


async def test_a_look_up_in_the_background_can_be_waited_for():
    model = Model(base_url="https://api.openai.com/v1", name="gpt-4o-mini")
    prices.look_up_in_background([model])
    await until(prices._looking.locked)
    assert await prices.wait_for_look_up()
    assert (Endpoint("", model).context_tokens, await prices.wait_for_look_up()) == (128_000, False)


def test_a_money_budget_needs_no_prices_for_a_known_model(tmp_path):
    text = "[limits]\nmoney_per_day = 1\n[model]\nbase_url = '{base_url}'\nname = '{name}'"
    (file := tmp_path / "config.toml").write_text(text.format(**CLAUDE))
    assert load_config(file).limits.money_per_day == 1
    file.write_text(text.format(**UNKNOWN))
    with pytest.raises(AdminError, match="set price_in and price_out"):
        load_config(file)


def test_a_server_on_this_machine_is_not_looked_up(monkeypatch):
    monkeypatch.setattr("subprocess.run", pytest.fail)
    assert prices.unpriced({"local": Model(base_url="http://localhost:11434/v1", name="gpt-4o")}) == ["local"]


def test_the_provider_s_own_figure_counts_unless_the_config_has_prices():
    figures = {"prompt_tokens": 1000, "cost": 0.01, "cost_details": {"upstream_inference_cost": 0.2}}
    usage, own_key = (openai_usage(figures | {"is_byok": byok}, "prompt", "completion") for byok in (False, True))
    assert [prices.cost_of(Model(), each) for each in (usage, own_key)] == pytest.approx([0.01, 0.21])
    assert prices.cost_of(Model(price_in=500, price_out=1), usage) == 0.5


def charged(bot):
    turns = bot.rows("SELECT steps FROM turns ORDER BY started_at")
    return [step.get("tokens_in") for (steps,) in turns for step in json.loads(steps)]


@only("discord")
async def test_whatever_may_have_been_processed_is_charged_with_its_tools(bot, ada, model):
    bot.tools.append(tool("x" * 6000)[0])
    await bot.start(limits=NO_RETRIES | {"first_token_seconds": 1})
    await ada.begin(model, "stopped")
    await ada.ask("/stop")
    for reply in (says(asyncio.Event()), fails(504), fails(429)):
        model.will(reply)
        await ada.ask("go")
    *processed, refused = charged(bot)
    assert ([tokens > 4000 for tokens in processed], refused) == ([True] * 3, None)


@only("discord")
async def test_a_server_that_cannot_be_reached_charges_nothing(bot, ada, model):
    await bot.start(limits=NO_RETRIES)
    await model.__aexit__()
    await ada.ask("go")
    assert charged(bot) == [None]
