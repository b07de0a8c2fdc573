"""Every config that the released version's example and docs show still loads."""

import re

import pytest

from tests.upgrade.stage import RELEASED

EXAMPLE = (RELEASED / "config.example.toml").read_text("utf-8")
SWITCHED_ON = re.sub(r"(?m)^# (?=\[|\w+ = )", "", EXAMPLE)
CONFIGS = {
    "the example": EXAMPLE,
    "the example with every key": SWITCHED_ON,
    "the example's local voice": '[voice]\nlocal = "base"',
    **dict(re.findall(r"(?ms)^### (.*?)\n(.*?)(?=^### |\Z)", (RELEASED / "documented.txt").read_text("utf-8"))),
}


def load(file):
    """Raises if the bot would refuse the file. Nothing else in this folder knows a module of bridge."""
    from bridge.app.plugins import load_config

    load_config(file)


@pytest.mark.parametrize("name", CONFIGS)
def test_it_loads(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", "tracker-token")
    for prompt in ("reviewer.md", "coder.md"):
        (tmp_path / prompt).write_text("Be brief.")
    for folder in ("handbook", "documents"):
        (tmp_path / folder).mkdir()
    (file := tmp_path / "config.toml").write_text(CONFIGS[name], "utf-8")
    load(file)
