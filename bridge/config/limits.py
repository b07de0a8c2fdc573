from bridge.config.values import Amount, Count, Quota, Seconds, Table


class Limits(Table):
    # For each person, then for everyone together.
    messages_per_minute: Quota = 20
    tokens_per_day: Quota = 1_000_000
    money_per_day: Amount = 0
    total_messages_per_minute: Quota = 0
    total_tokens_per_day: Quota = 0
    total_money_per_day: Amount = 0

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
