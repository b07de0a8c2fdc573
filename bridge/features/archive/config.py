"""Its keys in [limits]."""

from bridge.api import Amount, Count, Limits


class ArchiveLimits(Limits):
    overheard_days: Amount = 3  # 0 keeps no lines, and reads none from the platform
    overheard_lines: Count = 20_000  # in each conversation
