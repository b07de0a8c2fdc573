"""`init`'s providers, and their lists of models."""

import pytest

from bridge.app.plugins import load_config
from bridge.app.running import http_session
from bridge.config.schema import Model
from bridge.llm import providers
from bridge.llm.formats import api_of
from bridge.llm.listing import list_models
from chatbridge_testkit.model import KEY
from tests.fakes.fixtures import only

anywhere = only("discord")


def listing(*names):
    return {"data": [{"id": name, "created": -number} for number, name in enumerate(names)][::-1]}


@pytest.fixture
def init(bot, server, command, monkeypatch):
    monkeypatch.setattr(providers, "HOSTED", [one._replace(base_url=f"{server.url}/v1") for one in providers.HOSTED])

    async def init(*answers):
        code, output = await command("init", answers=[*answers, ""])
        assert code == 0, output
        return load_config(bot.config_file).model, output

    return init


@anywhere
@pytest.mark.parametrize(
    ("answers", "name"),
    [
        (["2"], "big-1"),
        (["big-33"], "big-33"),
        (["SMALL mini", "1"], "small-x-mini"),
        (["small", ""], "small"),
        (["unlisted"], "unlisted"),
    ],
)
async def test_a_model_is_picked_narrowed_or_typed(init, server, answers, name):
    server.pages["/v1/models"] = listing("text-embedding-3", *(f"big-{n}" for n in range(40)), "small-x-mini")
    model, output = await init("opnai", "groq", KEY, *answers)
    assert (model.name, model.api_key.get_secret_value()) == (name, KEY)
    assert "console.groq.com/keys" in output and "and 21 more" in output and "embedding" not in output
    assert server.gets[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "A tool round worked" in output


@anywhere
@pytest.mark.parametrize("page", [None, {"data": [1]}, "text"])
async def test_a_name_can_be_typed_when_there_is_no_list(init, server, page):
    server.pages = {"/v1/models": page} if page else {}
    model, output = await init("other", f"{server.url}/v1", "", "mine")
    assert (model.name, "no list of models" in output) == ("mine", True)


@anywhere
async def test_a_piped_url_takes_the_name_as_it_is_and_then_the_key(init, server):
    server.pages["/v1/models"] = listing("1-big", "1-small")
    model, _ = await init(f"{server.url}/v1", "1", KEY)
    assert (model.name, model.api_key.get_secret_value()) == ("1", KEY)


@anywhere
async def test_ollama_is_found_and_its_limits_saved(init, server, monkeypatch):
    monkeypatch.setattr(providers, "HOSTED", [])
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    monkeypatch.setenv("CHATBRIDGE_MODEL_API_KEY", KEY)
    server.pages["/v1/models"] = listing("smol:latest")
    server.pages["/api/ps"] = {"models": [{"name": "smol:latest", "context_length": 4096}]}
    server.pages["/api/show"] = {"capabilities": ["completion"]}
    model, output = await init("Ollama", "smol")
    assert not model.vision
    assert (model.base_url, model.name, model.context_tokens) == (f"{server.url}/v1", "smol", 4096)
    assert "Ollama: found at" in output and "Authorization" not in server.gets[0].headers


@anywhere
@pytest.mark.parametrize(
    ("pages", "told"), [({}, "No Ollama answers"), ({"/v1/models": {"data": None}}, "ollama pull")]
)
async def test_an_ollama_that_is_off_or_empty(init, server, monkeypatch, pages, told):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.pages = pages
    model, output = await init("ollama", "")
    assert (model.base_url, told in output) == (None, True)


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("box.test:80", "http://box.test/v1"),
        ("https://box.test/ollama/", "https://box.test/ollama/v1"),
        ("box.test:port", None),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, variable, url):
    monkeypatch.setenv("OLLAMA_HOST", variable)
    assert providers.ollama_url() == url


def test_each_provider_gets_its_own_format():
    apis = {one.name: api_of(Model(base_url=one.base_url, name="m")) for one in providers.HOSTED}
    own = {name: api for name, api in apis.items() if api != "chat"}
    assert own == {"OpenAI": "responses", "Anthropic": "anthropic", "Gemini": "gemini"}


@pytest.mark.parametrize(
    ("api", "asked", "header", "page"),
    [
        ("responses", "/v1/models", "Authorization", listing("m")),
        ("anthropic", "/v1/models?limit=1000", "x-api-key", {"data": [{"id": "m", "created_at": "2026-02-04"}]}),
        (
            "gemini",
            "/v1beta/models?pageSize=1000",
            "x-goog-api-key",
            {
                "models": [
                    {"name": "models/m", "supportedGenerationMethods": ["generateContent", "countTokens"]},
                    {"name": "models/veo", "supportedGenerationMethods": ["predictLongRunning"]},
                ]
            },
        ),
    ],
)
async def test_each_format_has_its_own_listing_call(server, api, asked, header, page):
    server.pages[path := asked.partition("?")[0]] = page
    model = Model(base_url=server.url + path.removesuffix("/models"), name="x", api=api, api_key=KEY)
    async with http_session() as http:
        assert await list_models(http, model, 30) == ["m"]
    assert (server.gets[0].path_qs, KEY in server.gets[0].headers[header]) == (asked, True)
