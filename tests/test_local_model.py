import asyncio
import signal
import socket
import sys
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp.test_utils import TestServer

import bridge.llm.local
from bridge.common.children import python_child
from bridge.llm.local import LocalModelError, serve
from bridge.llm.local.convert import Conversion
from bridge.llm.local.fetch import choose_gguf
from chatbridge_testkit.waiting import until
from tests.fakes.hub import FakeHub, tiny_llama


async def complete(endpoint, messages=({"role": "user", "content": "Hi"},), key=None, **options):
    headers = {"Authorization": f"Bearer {key or endpoint.api_key}"}
    async with (
        aiohttp.ClientSession(headers=headers, raise_for_status=True) as session,
        session.post(f"{endpoint.base_url}/chat/completions", json={"messages": messages, **options}) as response,
    ):
        return await response.json()


async def tokens_written(source, **options):
    async with serve(source, context_tokens=2048) as endpoint:
        # Only the letter "a" can be written, so the random weights never stop by themselves.
        answer = await complete(endpoint, logit_bias={"a": 100}, **options)
    return answer["usage"]["completion_tokens"]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def converted(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return Conversion(folder).write(sorted(folder.glob("*.safetensors")))


@pytest.fixture
def tiny_file(tmp_path):
    return converted(tmp_path / "tiny", tiny_llama())


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    hub = FakeHub()
    async with TestServer(hub.app) as server:
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        hub.cache = tmp_path / "chatbridge" / "models"
        yield hub


async def test_a_real_model_remembers_a_name():
    messages = [{"role": "system", "content": "You are a helpful assistant. Keep your answers short."}]
    async with serve("HuggingFaceTB/SmolLM2-135M-Instruct", context_tokens=2048) as endpoint:
        for text in ("My name is Ada.", "What is my name?"):
            messages.append({"role": "user", "content": text})
            messages.append((await complete(endpoint, messages, max_tokens=60))["choices"][0]["message"])
    assert "Ada" in messages[-1]["content"]


async def test_the_endpoint_needs_its_key_and_closes_afterwards(tiny_file, capfd):
    async with serve(str(tiny_file), context_tokens=256) as endpoint:
        with pytest.raises(aiohttp.ClientResponseError, match="401"):
            await complete(endpoint, key="wrong")
    assert not listening(endpoint.port)
    assert endpoint.api_key not in repr(endpoint)
    assert capfd.readouterr() == ("", "")


async def test_a_reply_is_capped(tiny_file):
    assert await tokens_written(str(tiny_file)) == 1024


def test_the_stored_type_and_sharding_make_no_difference(tmp_path):
    layouts = {"BF16": 1, "F16": 2, "F32": 3}
    files = {converted(tmp_path / dtype, tiny_llama(dtype, shards)).read_bytes() for dtype, shards in layouts.items()}
    assert len(files) == 1


async def test_a_converted_model_starts_again_without_the_hub(hub):
    hub.repositories["acme/tiny"] = tiny_llama(shards=2)
    assert await tokens_written("acme/tiny", max_tokens=3) == 3
    hub.down = True
    assert await tokens_written("acme/tiny", max_tokens=3) == 3
    assert not list(hub.cache.rglob("*.safetensors"))


async def test_a_gguf_repository_is_used_as_it_is(hub, tiny_file):
    hub.repositories["acme/tiny-GGUF"] = tiny_llama() | {"t-F16.gguf": b"", "q4/t-Q4_K_M.gguf": tiny_file.read_bytes()}
    assert await tokens_written("acme/tiny-GGUF", max_tokens=3) == 3
    assert hub.downloads == ["q4/t-Q4_K_M.gguf"]


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        (["m-Q8_0.gguf"], ["m-Q2_K.gguf", "m-f16.gguf", "mmproj-Q4_K_M.gguf"]),
        (["m-q4_k_m-00001-of-00002.gguf", "m-q4_k_m-00002-of-00002.gguf"], ["m-q8_0-00001-of-00002.gguf"]),
        (["m-q4_0.gguf"], ["m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf"]),
        (["model.gguf"], ["README.md"]),
    ],
)
def test_one_quantisation_is_chosen(wanted, others):
    assert choose_gguf(others + wanted) == wanted


async def test_a_cancelled_download_leaves_nothing_in_the_way(hub):
    hub.repositories["acme/tiny"] = tiny_llama()
    hub.stalls = True
    starting = asyncio.create_task(tokens_written("acme/tiny"))
    await until(lambda: "model.safetensors" in hub.downloads)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    hub.stalls = False
    assert await tokens_written("acme/tiny", max_tokens=3) == 3
    assert not list(hub.cache.glob("*.partial"))


async def test_a_crashed_server_comes_back_at_the_same_address(tiny_file, monkeypatch):
    processes = []

    @asynccontextmanager
    async def watched_child(*arguments):
        async with python_child(*arguments) as process:
            processes.append(process)
            yield process

    monkeypatch.setattr(bridge.llm.local, "python_child", watched_child)
    monkeypatch.setattr(bridge.llm.local, "RESTART_PAUSE", 0)
    async with serve(str(tiny_file), context_tokens=256) as endpoint:
        processes[0].kill()
        await until(lambda: len(processes) == 2 and listening(endpoint.port))
    assert not listening(endpoint.port)


ENGINE = """
import asyncio, signal, sys
from bridge.llm.local import serve

async def main():
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serve(sys.argv[1], context_tokens=256) as endpoint:
        print(endpoint.port, flush=True)
        await stop.wait()

asyncio.run(main())
"""


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
async def test_the_server_ends_with_the_engine(tiny_file, number, code):
    engine = await asyncio.create_subprocess_exec(
        sys.executable, "-c", ENGINE, tiny_file, stdout=asyncio.subprocess.PIPE
    )
    port = int(await engine.stdout.readline())
    engine.send_signal(number)
    assert await engine.wait() == code
    await until(lambda: not listening(port))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model_type": "qwen3"}, "architecture is qwen3"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE scaling"),
        ({"pre_tokenizer": "Metaspace"}, "tokenizer"),
        ({"chat_template": None}, "no chat template"),
    ],
)
async def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, changes, reason):
    hub.repositories["acme/odd"] = tiny_llama(**changes)
    with pytest.raises(LocalModelError, match=f"{reason}.*GGUF"):
        await tokens_written("acme/odd")
    assert "model.safetensors" not in hub.downloads


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("acme/absent", "no public model acme/absent"),
        ("acme/pickled", "neither GGUF nor safetensors"),
        ("acme/integers", "its weights are I32"),
        ("models/absent.gguf", "no model file at models/absent.gguf"),
        ("llama3", "hub name like owner/model"),
        (__file__, "llama.cpp cannot load"),
    ],
)
async def test_a_bad_source_is_explained(hub, source, message):
    hub.repositories = {"acme/pickled": {"pytorch_model.bin": b""}, "acme/integers": tiny_llama("I32")}
    with pytest.raises(LocalModelError, match=message):
        await tokens_written(source)


async def test_an_unreachable_hub_is_explained(hub):
    hub.repositories["acme/tiny"] = tiny_llama()
    hub.down = True
    with pytest.raises(LocalModelError, match="Check the connection"):
        await tokens_written("acme/tiny")


async def test_an_unusable_cache_folder_is_explained(hub):
    hub.cache.parent.write_text("a file is in the way")
    with pytest.raises(LocalModelError, match="XDG_CACHE_HOME"):
        await tokens_written("acme/tiny")


async def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(LocalModelError, match="`local` extra"):
        await tokens_written("acme/tiny")
