import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import bridge
from bridge.config.wording import COMMAND_START
from channels.built_in import SPECS
from turnreply import NOTICES

PHRASE_FILES = [tomllib.loads(file.read_text("utf-8")) for file in Path(bridge.__file__).parent.rglob("*.toml")]
PHRASES = [*NOTICES.items(), *(phrase for file in PHRASE_FILES for phrase in file.items())]


@pytest.fixture
def bot(bot):
    """Two of the loopback platforms report Spanish, so that is reworded as English."""
    sign = next(spec.command_sign for spec in SPECS if spec.name == bot.platforms[0].name)
    bot.configure(notices={key: {"es": COMMAND_START.sub(sign, texts["en"])} for key, texts in PHRASES})
    return bot


@pytest.fixture
def brisk_previews(platform, monkeypatch):
    channel = type(platform.channel())
    monkeypatch.setattr(channel, "capabilities", replace(channel.capabilities, preview_interval=0.02))
