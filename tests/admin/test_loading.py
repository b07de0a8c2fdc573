"""The config as people save it, and what they are told when it is wrong."""

import stat

import pytest

from bridge.app.plugins import load_config
from bridge.common.errors import AdminError
from bridge.common.secrets import redact

GOOD = """\
[model]
base_url = "http://localhost:1/v1"
name = "m"

[assistant]
prompt_file = "prompt.txt"

[telegram]
token = "1:a"
allow = ["12", "-34"]
"""
PROMPT = "Sé breve.\nBe kind.\n"
TOKENS = [
    "sk-proj-abcdefghij0123456789",
    "7000:AAH-dummy_Secret-0123456789abcdefgh",
    "xoxb-12345-67890-dummy",
    "MTAwMDAwMDAwMDAwMDAwMDAx.loopbk.not-a-real_token-at-all-000",
    "0f3a9c1b7d5e4f6a8b2c0d1e",
]


@pytest.fixture
def load(tmp_path):
    def load(text, prompt=PROMPT):
        for name, content in (("config.toml", text), ("prompt.txt", prompt)):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(tmp_path / "config.toml")

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(*files):
        with pytest.raises(AdminError) as error:
            load(*files)
        assert str(error.value).startswith(f"{tmp_path / 'config.toml'}: ")
        return str(error.value).replace(str(tmp_path), "")

    return refusal


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        str.rstrip,
        lambda text: text.replace('["12", "-34"]', "[12, -34]"),
        lambda text: text.replace('"12"', '" 12 "'),
        lambda text: text.replace('"1:a"', '" 1:a\\n"'),
        lambda text: text.replace("/v1", "/v1/ "),
    ],
)
def test_ways_of_saving_mean_the_same(load, saved):
    config = load(saved(GOOD), saved(PROMPT))
    assert config.assistant.instructions == PROMPT.strip()
    assert config == load(GOOD)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[telegram]\nalow = []", "telegram.alow: unknown key; the nearest valid name is allow"),
        ("[Telegram]", "nearest valid name is telegram"),
        ("[limits]\ntotal_messages_per_minutes = 1", "limits.total_messages_per_minutes: unknown key"),
        ("[mcp.a]\ncommand = 'x'\n[mcp.a.tools.b]\naprove = 'never'", "nearest valid name is approve"),
        ("[model]\ntimezone = 'UTC'", "unknown key (timezone belongs under [assistant]"),
        ("[model]\nfallbacks = ['small']", "model.fallbacks: there is no table [models.small]"),
        ("[web]\nport = '80'", "web.port: expected a whole number, without quotes"),
        ("[slack]\nallow = 'U1'", "slack.allow: expected a list"),
        ("[telegram]\ndeny = ['12, 34']", "telegram.deny: expected ids, each on its own"),
        ("[telegram]\ndeny = ['@name']", "telegram.deny: expected ids"),
        ("[discord]\nallow = [1.2e17]", "discord.allow: expected ids"),
        ("telegram = 1", "telegram: expected a table"),
        ("[model]\nname = 'm'\nbase_url = 'localhost:1'", "model.base_url: expected a URL that starts with http"),
        ("[model]\nname = 'm'\nbase_url = 'http://localhost:port'", "model.base_url: expected a URL with a valid"),
        ("[model]\nname = “m”", "line 2, column 8), in the key name. Write key = "),
        ("[model]\nname =\u00a0'm'", "invisible character, U+00A0"),
        ("[web]\n[web]", "only once"),
        ("[web]\nenabled = True", "in the key enabled"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "at most 1,000,000 characters"),
        ("[web]".encode("utf-16"), "save it as UTF-8"),
        ("[web]".encode("utf-16-le"), "Save the file as UTF-8"),
        ("[assistant]\ntimezone = 'Mars/Olympus'", "assistant.timezone: expected a time zone"),
        ("[assistant]\nprompt_file = 'gone.txt'", "cannot read prompt_file /gone.txt"),
        ("[assistant]\nprompt_file = '~no-such-user/p.txt'", "cannot read prompt_file"),
        ("[notices]\nmised = 'x'", "notices: unknown phrase 'mised'; did you mean 'missed'?"),
        ("[notices]\nmissed = 1", "notices.missed: expected text"),
        ("[limits]\nmoney_per_day = 1", "limits.money_per_day: "),
        ("[chats.'discord:123456789012345678']\npersona = 'x'", "discord:123456789012345678"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_fault_is_named(refusal, text, told):
    assert told in refusal(text)


@pytest.mark.parametrize("table", ["assistant", "personas.coder"])
@pytest.mark.parametrize("blank", ["", "\ufeff \r\n"])
def test_an_empty_prompt_file_is_refused(refusal, tmp_path, table, blank):
    (tmp_path / "blank.txt").write_text(blank, "utf-8")
    assert f"{table}: prompt_file /blank.txt is empty" in refusal(f"[{table}]\nprompt_file = 'blank.txt'")


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize(
    "place",
    [
        "{}",
        "[telegram]\ntoken = {}",
        "[telegram]\ntoken = ['{}']",
        "[telegram]\n'{}' = 1",
        "['{}']",
        "['{0}']\n['{0}']",
        "a = {{'{0}' = 1, '{0}' = 2}}",
        "[models.'{}']\nname = 'm'",
        "[models.'{}']\n[model]\nfallbacks = ['x']",
        "[chats.'{}']",
        "[notices]\n'{}' = 'x'",
        "[notices]\nmissed = '{{{}}}'",
        "[assistant]\nprompt_file = '{}'",
        "[assistant]\ntimezone = '{}'",
        "[knowledge]\nfolder = '{}'",
        "[storage]\nurl = '{}'",
        "[model]\nname = 'm'\nbase_url = 'http://[{}]'",
        "[model]\napi_key = 'my key is {}, keep it safe'",
    ],
)
def test_no_error_repeats_a_secret(refusal, place, token):
    assert token[-14:] not in refusal(place.format(token))


@pytest.mark.parametrize("token", TOKENS[:4])
def test_a_token_in_a_key_that_takes_any_text_is_hidden_later_too(load, token):
    assert redact(load(f"[model]\nlocal = '{token}'").model.local) == "[hidden]"


def test_the_environment_gives_secrets_and_wins(load, monkeypatch):
    for name in ("TELEGRAM_TOKEN", "DISCORD_TOKEN", "MODEL_API_KEY", "MODELS_MY_FAST_API_KEY"):
        monkeypatch.setenv(f"CHATBRIDGE_{name}", f" {name}\r")
    monkeypatch.setenv("CHATBRIDGE_SLACK_BOT_TOKEN", " ")
    monkeypatch.setenv("CHATBRIDGE_STORAGE_URL", "postgresql://bot:word@localhost/db")
    config = load(GOOD + "[models.my-fast]\nbase_url = 'http://localhost:1'\nname = 'f'")
    assert {*config.secrets()} - {""} == {
        *("TELEGRAM_TOKEN", "DISCORD_TOKEN", "MODEL_API_KEY", "MODELS_MY_FAST_API_KEY", "word")
    }
    assert list(config.platforms) == ["telegram", "discord"]


def test_a_bad_variable_is_named(refusal, monkeypatch):
    monkeypatch.setenv("CHATBRIDGE_MODEL_API_KEY", "Bearer hush")
    told = refusal(GOOD)
    assert "model.api_key (from CHATBRIDGE_MODEL_API_KEY): expected the key alone" in told
    assert "hush" not in told


def test_the_file_is_made_private_even_if_it_is_broken(refusal, tmp_path):
    (file := tmp_path / "config.toml").touch()
    file.chmod(0o664)
    refusal("broken")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_paths_are_relative_to_the_config(load, tmp_path):
    assert load("").storage.path == tmp_path / "chatbridge.db"


def test_only_the_default_file_may_be_absent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(None).platforms == {}
    with pytest.raises(AdminError, match="No such file"):
        load_config(tmp_path / "config.toml")
    (tmp_path / "config.toml").symlink_to("moved.toml")
    with pytest.raises(AdminError, match="No such file"):
        load_config(None)
