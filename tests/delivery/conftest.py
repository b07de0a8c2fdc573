import tomllib
from dataclasses import replace
from importlib.resources import files

import pytest

from bridge.config.settings import COMMAND_START, command_sign
from turnreply import NOTICES

PHRASE_FILES = [tomllib.loads(file.read_text("utf-8")) for file in files("bridge").joinpath("phrases").iterdir()]
PHRASES = [*NOTICES.items(), *(phrase for file in PHRASE_FILES for phrase in file.items())]


@pytest.fixture
def bot(bot):
    """Two of the loopback platforms report Spanish, so that is reworded as English."""
    sign = command_sign(bot.platforms[0].dm())
    bot.configure(notices={key: {"es": COMMAND_START.sub(sign, texts["en"])} for key, texts in PHRASES})
    return bot


@pytest.fixture
def brisk_previews(platform, monkeypatch):
    channel = type(platform.channel())
    monkeypatch.setattr(channel, "capabilities", replace(channel.capabilities, preview_interval=0.02))
