from collections.abc import Mapping
from typing import TYPE_CHECKING

from bridge.config.values import Amount, Count, Quota, Seconds, Table

if TYPE_CHECKING:
    from bridge.config.schema import Model


class Limits(Table):
    # For each person, then for everyone together.
    messages_per_minute: Quota = 20
    tokens_per_day: Quota = 1_000_000
    money_per_day: Amount = 0
    total_messages_per_minute: Quota = 0
    total_tokens_per_day: Quota = 0
    total_money_per_day: Amount = 0

    pairing_hours: Seconds = 24
    catch_up_hours: Seconds = 24
    model_calls: Count = 64
    tool_rounds: Count = 12
    first_token_seconds: Seconds = 90
    stall_seconds: Seconds = 40
    retry_seconds: Seconds = 20
    turn_seconds: Seconds = 600
    tool_seconds: Seconds = 60
    approval_minutes: Seconds = 60
    file_mb: Count = 20
    memories: Count = 100
    reminders: Count = 25

    def require_prices(self, models: "Mapping[str, Model]") -> None:
        """A model without prices would count as free, and the budget would never be reached."""
        if not (self.money_per_day or self.total_money_per_day):
            return
        key = "limits.money_per_day" if self.money_per_day else "limits.total_money_per_day"
        for name, model in models.items():
            if model.base_url and not {"price_in", "price_out"} <= model.model_fields_set:
                table = "model" if name == "default" else f"models.{name}"
                raise ValueError(f"{key}: set price_in and price_out under [{table}] (0 if it is free)")
        if not any(model.price_in or model.price_out for model in models.values()):
            raise ValueError(f"{key}: no model has a price above 0; set price_in and price_out under [model]")
