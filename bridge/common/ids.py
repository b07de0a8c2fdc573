import base64
import os


def new_id() -> str:
    """Twelve letters and digits: short enough to read out, and to start a nonce."""
    return base64.b32encode(os.urandom(10)).decode()[:12].lower()
