import pytest

from bridge.app.plugins import load_config
from bridge.common import secrets
from bridge.common.errors import AdminError


def test_keys_are_struck_out_of_chats_and_placeholder_words_are_not(monkeypatch):
    monkeypatch.setattr(secrets, "_known", ())
    secrets.remember(["ollama", "sk-1234", "a-long-key-without-a-prefix"])
    text = "ollama takes sk-1234 or a-long-key-without-a-prefix"
    assert secrets.storable(text) == "ollama takes [hidden] or [hidden]"
    assert secrets.redact(text) == "[hidden] takes [hidden] or [hidden]"


@pytest.mark.parametrize("exposure", ['host = "0.0.0.0"', 'allowed_hosts = ["bot.example.com"]'])
def test_a_short_web_token_will_do_on_loopback_alone(tmp_path, exposure):
    (path := tmp_path / "config.toml").write_text('[web]\ntoken = "short-one"\n')
    assert load_config(path).web.token.get_secret_value() == "short-one"
    path.write_text(f"{path.read_text()}{exposure}")
    with pytest.raises(AdminError, match="web: token needs at least 16 characters"):
        load_config(path)


def test_secrets_that_keep_being_replaced_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(secrets, "_known", ())
    monkeypatch.setattr(secrets, "_latest", {})
    secrets.remember(["a-fixed-key"])
    for number in range(100):
        secrets.remember_latest("server", [f"access-{number:03}", "refresh-token"])
    said = secrets.redact("a-fixed-key refresh-token access-099 access-098 access-000")
    assert said == "[hidden] [hidden] [hidden] [hidden] access-000"
