"""The child process that reads genai-prices' bundled data: [base_url, name] pairs in, a `KnownModel` for each out."""

import json
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, TieredPrices

KINDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")  # in the order of `Rates`


def find(base_url: str, name: str) -> Any:
    try:
        _, model = get_snapshot().find_provider_model(name.removeprefix("models/"), None, None, base_url)
    except LookupError:
        return None
    # Where the price changes with the time of day, the dearest keeps a budget safe.
    day = (model.get_prices(datetime.now(UTC) + timedelta(hours=hour)) for hour in range(24))
    prices = max(day, key=lambda prices: _rates(prices, 0))
    given = [price for kind in KINDS if (price := getattr(prices, kind, None)) is not None]
    starts = {tier.start for price in given if isinstance(price, TieredPrices) for tier in price.tiers}
    priced = given or name.endswith(":free")
    return model.context_window, [(start, _rates(prices, start)) for start in sorted({0, *starts}) if priced]


def _rates(prices: ModelPrice, start: int) -> list[float]:
    def rate(kind: str, otherwise: float = 0) -> float:
        price = getattr(prices, kind, None)
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return otherwise if price is None else float(price)

    fresh, written = map(rate, KINDS[:2])
    return [fresh, written, *(rate(kind, fresh) for kind in KINDS[2:])]


if __name__ == "__main__":
    print(json.dumps([find(*pair) for pair in json.loads(sys.argv[1])]))
