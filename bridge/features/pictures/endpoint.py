"""POST /images/generations. It is never sent twice, since each may be paid for."""

import base64
import json
import logging
from typing import Any, Self

import aiohttp
from yarl import URL

from bridge.api import ToolError, ToolInterrupted, image_type, one_line, read_at_most, redact
from channels import network
from channels.messages import Upload

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
MAYBE_MADE = (502, 504, 524)  # a gateway lost the answer
ABOUT_THE_PROMPT = (400, 422)  # any other refusal may name the admin's key or account
REASON_CHARACTERS = 300


class ImagesEndpoint:
    def __init__(self, base_url: str, api_key: str, megabytes: int) -> None:
        self._url, self._megabytes = URL(f"{base_url}/images/generations"), megabytes
        self._models_url = f"{base_url}/models"
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS)
        self._http = network.session(timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def generate(self, request: dict[str, str]) -> bytes | None:
        """None if the answer is too large. No `response_format` is sent, since the GPT image models refuse it."""
        # The causes are dropped, because aiohttp's errors carry the request's headers.
        try:
            async with self._http.post(self._url, json=request, headers=self._headers, allow_redirects=False) as answer:
                body = await self._body(answer)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            raise _logged(ToolError, "the picture service cannot be reached.") from None
        except aiohttp.ClientError:
            raise _logged(ToolInterrupted, "the picture service broke off.") from None
        if 200 <= answer.status < 300:
            return body
        reason = f" {_reason(body)}" if answer.status in ABOUT_THE_PROMPT else ""
        kind = ToolInterrupted if answer.status in MAYBE_MADE else ToolError
        raise _logged(kind, f"the picture service answered with HTTP {answer.status}.", reason)

    async def list_models(self) -> tuple[int, bytes | None]:
        async with self._http.get(self._models_url, headers=self._headers, allow_redirects=False) as answer:
            return answer.status, await self._body(answer)

    async def picture_in(self, answer: bytes | None) -> Upload:
        try:
            match answer and json.loads(answer):
                case {"data": [{"b64_json": str(text)}, *_]} if text:
                    data: bytes | None = _decoded(text)
                case {"data": [{"url": str(address)}, *_]}:
                    data = _decoded(address) if address.startswith("data:") else await self._fetch(address)
                case _:
                    data = None
        except (ValueError, RecursionError, aiohttp.ClientError):
            data = None
        if not (data and (mime := image_type(data))):
            problem = f"the service gave no picture of up to {self._megabytes} MB that can be fetched."
            raise _logged(ToolError, problem, " It has been paid for, so do not try again.")
        return Upload(f"picture.{mime.partition('/')[2]}", mime, data)

    async def _fetch(self, address: str) -> bytes | None:
        """From the service's own host, or by HTTPS. The key goes only to the server that it is for."""
        url = self._url.join(URL(address, encoded=True))  # a signed address must stay as it is
        if url.scheme != "https" and url.host != self._url.host:
            return None
        headers = self._headers if url.origin() == self._url.origin() else {}
        async with self._http.get(url, headers=headers, allow_redirects=False) as answer:
            return await self._body(answer) if answer.status == 200 else None

    async def _body(self, answer: aiohttp.ClientResponse) -> bytes | None:
        return await read_at_most(answer, self._megabytes * 1_400_000)  # base64 is a third longer


def _decoded(text: str) -> bytes:
    return base64.b64decode(text.partition(",")[2] if text.startswith("data:") else text)


def _reason(body: bytes | None) -> str:
    try:
        answer: Any = json.loads(body or "")
    except (ValueError, RecursionError):
        return ""
    match answer:
        case {"error": {"message": str(reason)}} | {"error": str(reason)} | {"detail": str(reason)}:
            return one_line(redact(reason))[:REASON_CHARACTERS]
    return ""


def _logged(kind: type[ToolError], problem: str, for_the_model: str = "") -> ToolError:
    log.warning("No picture was sent: %s", problem)
    return kind(problem + for_the_model)
