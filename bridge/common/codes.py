"""Codes that a person reads in one place and types in another."""

import re
import secrets

ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # without 0, O, 1 and I
GROUP = 4


def new_code(groups: int) -> str:
    return as_issued("".join(secrets.choice(ALPHABET) for _ in range(groups * GROUP)))


def as_issued(typed: str) -> str:
    """Case, spaces, dashes and the formatting that a copied code brings along make no difference."""
    letters = re.sub("[^A-Z0-9]", "", typed[:100].upper())
    return "-".join(letters[start : start + GROUP] for start in range(0, len(letters), GROUP))
