"""Calls to the homeserver: one attempt each, with the contract's errors."""

import contextlib
import io
import json
from collections.abc import AsyncIterator, Iterator
from urllib.parse import quote

import aiohttp
from yarl import URL

from channels import network
from channels.errors import FormatRejected, Misconfigured, OutcomeUnknown, Refusal, Rejected, RetryLater, unless_refused
from channels.matrix.events import Json, get

CALL_SECONDS, FILE_SECONDS = 60, 300
PAGE = 100


class HomeserverRefusal(Refusal):
    def __init__(self, status: int, body: Json) -> None:
        self.status, self.body, code = status, body, get(str, body, "errcode")
        super().__init__(f"the homeserver answered {status} {code}: {get(str, body, 'error')[:200]}", code)


class LoggedOut(RetryLater):
    """The access token is no longer good. Listening gets another."""


def path(*parts: str, under: str = "client/v3") -> str:
    return f"/_matrix/{under}/" + "/".join(quote(part, safe="") for part in parts)


def compact(value: object) -> str:
    """Also the canonical form, which is what Matrix signs."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


class Api:
    def __init__(self, url: str) -> None:
        self._url, self.token = str(URL(url)), ""
        self._http: aiohttp.ClientSession | None = None

    async def get(self, where: str, **query: str | int) -> Json:
        return await self._call("GET", where, None, query)

    async def get_list(self, where: str) -> list[Json]:
        return get(list, await self.get(where), "list")

    async def find(self, where: str, **query: str | int) -> Json | None:
        """None if there is no such thing."""
        with unless_refused("M_NOT_FOUND"):
            return await self.get(where, **query)
        return None

    async def put(self, where: str, body: Json) -> Json:
        return await self._call("PUT", where, body, {})

    async def post(self, where: str, body: Json) -> Json:
        return await self._call("POST", where, body, {})

    async def log_in(self, user: str, password: str, device: str) -> None:
        body = password_proof(user, password) | {"device_id": device, "initial_device_display_name": "chatbridge"}
        self.token = ""
        login = await self.post(path("login"), body)
        self.token = login["access_token"]
        if login["user_id"] != user:  # a login ignores case, and nothing else does
            raise Misconfigured(f"The account's id is {login['user_id']}. Give that as user under [matrix].")

    async def backwards(self, where: str, **query: str | int) -> AsyncIterator[Json]:
        """A room's events, or those that relate to one of them, newest first."""
        while True:
            page = await self.get(where, dir="b", limit=PAGE, **query)
            for event in page["chunk"]:
                yield event
            if (following := page.get("end") or page.get("next_batch")) in (None, query.get("from")):
                return
            query["from"] = str(following)

    async def upload(self, data: bytes, mime: str) -> str:
        with _translated("GET"):  # a file that no message names is shown to nobody, so it can simply be sent again
            async with self._request("POST", path("upload", under="media/v3"), {}, data, mime, FILE_SECONDS) as answer:
                return str((await _body(answer, "GET"))["content_uri"])

    async def download(self, uri: str, limit: int) -> bytes:
        """Always from the bot's own homeserver, whichever server the address names."""
        server, _, media = uri.removeprefix("mxc://").partition("/")
        if not (uri.startswith("mxc://") and server.strip(".") and media.strip(".")):
            raise Rejected("the file has no Matrix address")
        where = path("media", "download", server, media, under="client/v1")
        with _translated("GET"):
            async with self._request("GET", where, {}, None, "", FILE_SECONDS) as answer:
                if not answer.ok:
                    await _body(answer, "GET")
                return await network.read_up_to(answer, limit)

    async def close(self) -> None:
        if self._http:
            await self._http.close()

    async def _call(self, method: str, where: str, body: Json | None, query: dict[str, str | int]) -> Json:
        data = None if body is None else compact(body).encode(errors="replace")
        with _translated(method):
            async with self._request(method, where, query, data, "application/json", CALL_SECONDS) as answer:
                return await _body(answer, method)

    def _request(
        self, method: str, where: str, query: dict[str, str | int], data: bytes | None, mime: str, seconds: float
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        if not self._http:
            self._http = network.session()
            self._http._retry_connection = False  # aiohttp would repeat a PUT unseen
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self._http.request(
            method,
            URL(self._url.rstrip("/") + where, encoded=True),
            params=query,
            data=None
            if data is None
            else aiohttp.BytesIOPayload(io.BytesIO(data), content_type=mime, disposition=None),
            headers=headers,
            allow_redirects=method == "GET",  # a body may hold the password
            timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=10),
        )


def password_proof(user: str, password: str) -> Json:
    return {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}, "password": password}


@contextlib.contextmanager
def _translated(method: str) -> Iterator[None]:
    """Only an error's kind is kept, since its details may hold the request's headers."""
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as error:
        is_harmless = method == "GET" or isinstance(error, aiohttp.ClientConnectorError)
        reason = f"no answer from the homeserver ({type(error).__name__})"
        raise (RetryLater if is_harmless else OutcomeUnknown)(reason) from None


async def _body(answer: aiohttp.ClientResponse, method: str) -> Json:
    status, body = answer.status, None
    with contextlib.suppress(ValueError):
        body = json.loads(await answer.read())
    if status == 200 and isinstance(body, dict | list):
        return body if isinstance(body, dict) else {"list": body}
    body, code = get(dict, body), get(str, body, "errcode")
    if status == 429:
        header = answer.headers.get("Retry-After", "")
        wait = get(int, body, "retry_after_ms") / 1000 or (int(header) if header.isdecimal() else None)
        raise RetryLater("the homeserver asks to wait (429)", wait)
    if code in ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN"):
        raise LoggedOut("the homeserver refused the access token (401)")
    if status == 413 or code in ("M_TOO_LARGE", "M_BAD_JSON"):
        raise FormatRejected(f"the homeserver refused the content ({status} {code})")
    if 400 <= status < 500 and (code or "flows" in body):
        raise HomeserverRefusal(status, body)
    # Anything else may come from a proxy in front of a homeserver that is restarting.
    raise (RetryLater if method == "GET" else OutcomeUnknown)(f"no Matrix answer from the homeserver ({status})")
