"""Text to audio, by an OpenAI-compatible endpoint or on this machine."""

import asyncio
import json
from asyncio.subprocess import DEVNULL, Process
from importlib.util import find_spec

import aiohttp

from bridge.api import KeptChild, ToolError, read_at_most, tried_twice
from bridge.features.speech.config import Speech
from bridge.features.speech.ogg import voice_note
from channels import network
from channels.messages import Upload

REMOTE_SECONDS, LOCAL_SECONDS = 120, 600
MOST_REQUESTS = 4
MOST_BYTES = 20_000_000
# How other audio begins, with its extension and type.
PLAIN_FILES = {
    (b"RIFF",): ("wav", "audio/wav"),
    (b"ID3", b"\xff\xfb", b"\xff\xf3", b"\xff\xf2", b"\xff\xe3"): ("mp3", "audio/mpeg"),
}


class SynthesisError(ToolError):
    """Its text holds no key, and nothing that a provider or a person wrote. Nothing is charged for it."""


class Synthesiser:
    def __init__(self) -> None:
        self._requests, self._one_at_a_time = asyncio.Semaphore(MOST_REQUESTS), asyncio.Lock()
        self._piper = KeptChild(stderr=DEVNULL, runs_model=True)  # its log can quote the text

    async def speak(self, table: Speech, text: str) -> Upload:
        if table.local:
            audio = await self._speak_here(table, text)
        else:
            async with self._requests:
                audio = await tried_twice(lambda: _post(table, text), _failure, if_slow=False)
        return await asyncio.to_thread(_as_upload, audio)

    async def aclose(self) -> None:
        await self._piper.end()

    async def _speak_here(self, table: Speech, text: str) -> bytes:
        """Piper keeps its voice loaded from one reply to the next, and ends when idle."""
        if not find_spec("piper"):
            raise SynthesisError("The local voice is not installed. Install chatbridge with its `speech` extra.")
        try:
            async with self._one_at_a_time, self._piper.running("bridge.features.speech.local") as piper:
                return await asyncio.wait_for(_ask(piper, table, text), LOCAL_SECONDS)
        except TimeoutError:
            raise SynthesisError("The local voice took too long.") from None


def _as_upload(audio: bytes) -> Upload:
    if note := voice_note(audio):
        return Upload("voice.ogg", "audio/ogg", audio, voice=note)
    for starts, (extension, mime) in PLAIN_FILES.items():
        if audio.startswith(starts):
            return Upload(f"voice.{extension}", mime, audio)
    raise SynthesisError("The speech service sent no Ogg Opus, MP3 or WAV.")


def _failure(problem: str) -> SynthesisError:
    return SynthesisError(f"The speech service {problem}.")


async def _post(table: Speech, text: str) -> bytes:
    body = {"model": table.name, "voice": table.voice, "input": text, "response_format": table.format}
    headers = {"Authorization": f"Bearer {key}"} if (key := table.api_key.get_secret_value()) else {}
    timeout = aiohttp.ClientTimeout(total=REMOTE_SECONDS, sock_connect=10)
    async with (
        network.session(timeout=timeout, raise_for_status=True) as session,
        session.post(f"{table.base_url}/audio/speech", json=body, headers=headers) as response,
    ):
        if (audio := await read_at_most(response, MOST_BYTES)) is None:
            raise _failure(f"sent more than {MOST_BYTES // 1_000_000} MB")
    return audio


async def _ask(piper: Process, table: Speech, text: str) -> bytes:
    assert piper.stdin and piper.stdout
    request = {"voice": table.local, "folder": str(table.folder or ""), "text": text}
    piper.stdin.write(json.dumps(request).encode() + b"\n")
    match json.loads(await piper.stdout.readline() or "null"):
        case {"bytes": int(size)}:
            return await piper.stdout.readexactly(size)
        case {"error": str(reason)}:
            raise SynthesisError(reason)
    raise SynthesisError(f"The local voice stopped with code {await piper.wait()}.")
