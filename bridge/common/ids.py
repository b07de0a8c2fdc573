import os

_BASE_32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8


def new_id() -> str:
    """Twelve letters and digits: short enough to read out, and to start a nonce."""
    return os.urandom(12).translate(_BASE_32).decode()
