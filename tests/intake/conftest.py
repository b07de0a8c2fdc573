import tomllib
from importlib.resources import files

import pytest


@pytest.fixture(autouse=True)
def in_english(bot):
    """Some people on the loopback platforms read Spanish, and these tests look for English words."""
    for name in ("phrases/access", "phrases/turns", "features/budgets/phrases", "features/pairing/phrases"):
        phrases = tomllib.loads(files("bridge").joinpath(f"{name}.toml").read_text("utf-8"))
        bot.configure(notices={key: texts["en"] for key, texts in phrases.items()})
