"""Text to vectors, by an OpenAI-compatible endpoint or on this machine."""

import asyncio
import contextlib
import json
from asyncio.subprocess import DEVNULL, Process
from collections.abc import Sequence
from importlib.util import find_spec

import aiohttp

from bridge.api import python_child, read_at_most
from bridge.features.knowledge.config import Embeddings
from bridge.features.knowledge.vectors import quantized
from channels import network

REMOTE_SECONDS = 120
LOCAL_SECONDS = 900  # the first text waits for the download
LARGEST_ANSWER = 8 << 20
TOO_MUCH = (400, 413, 422, 500)  # how servers refuse too many texts, or too long a one
SHORTEST_TEXT = 200


class EmbeddingError(Exception):
    """Its text holds no key and nothing that a provider wrote."""


def embedder_for(table: Embeddings) -> "LocalEmbedder | RemoteEmbedder":
    return LocalEmbedder(table.local) if table.local else RemoteEmbedder(table)


class RemoteEmbedder:
    def __init__(self, table: Embeddings) -> None:
        self._table = table
        self._session: aiohttp.ClientSession | None = None

    async def embed(self, texts: Sequence[str]) -> list[bytes]:
        # The causes are dropped, because aiohttp's errors carry the request's headers.
        try:
            return await asyncio.to_thread(_vectors_in, await self._post(texts), len(texts))
        except aiohttp.ClientResponseError as error:
            if error.status in TOO_MUCH and (half := len(texts) // 2):
                return await self.embed(texts[:half]) + await self.embed(texts[half:])
            if error.status in TOO_MUCH and len(texts[0]) > SHORTEST_TEXT:
                return await self.embed([texts[0][: len(texts[0]) // 2]])
            problem = f"answered with HTTP {error.status}"
        except TimeoutError:
            problem = "took too long"
        except (aiohttp.ClientError, OSError):
            problem = "cannot be reached"
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
            problem = "did not send a vector for each text"
        raise EmbeddingError(f"The embeddings endpoint {problem}.")

    async def _post(self, texts: Sequence[str]) -> bytes:
        table = self._table
        self._session = self._session or network.session()
        async with self._session.post(
            f"{table.base_url}/embeddings",
            json={"model": table.name, "input": list(texts)},
            headers={"Authorization": f"Bearer {key}"} if (key := table.api_key.get_secret_value()) else {},
            timeout=aiohttp.ClientTimeout(total=REMOTE_SECONDS, sock_connect=10),
            raise_for_status=True,
        ) as response:
            if (answer := await read_at_most(response, LARGEST_ANSWER)) is None:
                raise ValueError("too long")
        return answer

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


def _vectors_in(answer: bytes, count: int) -> list[bytes]:
    items = sorted(json.loads(answer)["data"], key=lambda item: item.get("index", 0))
    if len(items) != count:
        raise ValueError("another number of vectors")
    return [quantized(item["embedding"]) for item in items]


class LocalEmbedder:
    """The model stays loaded in a child process. It gets one text at a time, so a query waits for at most one."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._one_at_a_time = asyncio.Lock()
        self._stack = contextlib.AsyncExitStack()
        self._child: Process | None = None
        self._unread = 0  # answers to texts whose callers stopped waiting

    async def embed(self, texts: Sequence[str]) -> list[bytes]:
        return [await self._one(text) for text in texts]

    async def _one(self, text: str) -> bytes:
        async with self._one_at_a_time:
            answer = b""
            with contextlib.suppress(TimeoutError, ConnectionError, RuntimeError):  # uvloop's, for a closed pipe
                async with asyncio.timeout(LOCAL_SECONDS):
                    answer = await self._ask(text)
            reply = json.loads(answer or '{"error": "The embedding model has stopped."}')
            if "error" in reply:
                await self.close()
                raise EmbeddingError(reply["error"])
            return quantized(reply["vector"])

    async def _ask(self, text: str) -> bytes:
        if not self._child:
            if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
                raise EmbeddingError("Local embeddings need chatbridge's `embeddings` extra.")
            starting = python_child("bridge.media.embedding", self._model, stderr=DEVNULL)
            self._child, self._unread = await self._stack.enter_async_context(starting), 0
        child = self._child
        assert child.stdin and child.stdout
        child.stdin.write(json.dumps(text).encode() + b"\n")
        self._unread += 1
        while self._unread:
            answer = await child.stdout.readline()
            self._unread -= 1
        return answer

    async def close(self) -> None:
        self._child = None
        await self._stack.aclose()
