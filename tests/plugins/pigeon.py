"""The least that a platform needs, and its fake. Its ids are random, and its people are named as in @ada:loft."""

import time
import uuid

import aiohttp
from aiohttp import web
from pydantic import SecretStr

from channels.backoff import Backoff
from channels.checks import CAN_CHAT, Checks, failed, ok
from channels.contract import Capabilities, Channel
from channels.errors import Misconfigured, OutcomeUnknown, Rejected, RetryLater
from channels.messages import Chat, Incoming, Sender
from channels.plain import SourceRenderer
from channels.spec import PlatformKeys, PlatformSpec
from chatbridge_testkit.platform import FakePlatform, Fault, Post
from chatbridge_testkit.waiting import until

NAME, TOKEN = "pigeon-post", "pigeon-0123456789abcdef"


class PigeonKeys(PlatformKeys):
    server: str
    token: SecretStr


class Pigeon(Channel, Checks):
    name, capabilities, renderer = NAME, Capabilities(), SourceRenderer()

    def __init__(self, keys):
        self._keys, self._http = keys, None

    async def _call(self, path, **body):
        self._http = self._http or aiohttp.ClientSession(self._keys.server, connector=aiohttp.TCPConnector(limit=0))
        try:
            async with self._http.post(path, json=body | {"token": self._keys.token.get_secret_value()}) as response:
                if response.status == 429:
                    raise RetryLater("too fast", float(response.headers["Retry-After"]))
                if not response.ok:
                    raise (OutcomeUnknown if response.status >= 500 else Rejected)(response.reason)
                return await response.json()
        except aiohttp.ClientError as error:
            raise OutcomeUnknown(type(error).__name__) from None

    async def listen(self, host):
        stored, backoff = None, Backoff()
        while True:
            try:
                host.connected(await self._call("/me"))
                said = await self._call("/next", stored=stored)
            except Rejected:
                raise Misconfigured("the token was refused") from None
            except OutcomeUnknown as error:
                host.trouble(str(error))
                await backoff.wait()
                continue
            chat, sender = Chat(NAME, said.pop("chat")), Sender(**said.pop("sender"))
            await host.accept(Incoming(chat, sender=sender, cursor=said["id"], **said))
            stored = said["id"]

    async def send(self, chat, message):
        return await self._call("/send", chat=chat.id, text=message.bubble.text)

    async def check(self):
        try:
            return [ok(f"The token belongs to {await self._call('/me')}.")]
        except Rejected:
            return [failed("The token was refused.", "Ask the keeper for another.")]

    async def check_chat(self, chat):
        return [CAN_CHAT]

    async def close(self):
        if self._http:
            await self._http.close()


SPEC = PlatformSpec(NAME, PigeonKeys, Pigeon, Pigeon, "Ask the keeper for a token.", id_pattern=r"@\w+:\w+|\w+")


class FakePigeon(FakePlatform):
    name = NAME
    tells_of_deletions = names_thread_roots = has_menu = settles_sends = has_quotes = has_buttons = False

    def __init__(self):
        super().__init__()
        self._queue, self._polls = [], set()

    def routes(self):
        return [web.post("/{method}", self._serve)]

    async def _serve(self, request):
        body = await request.json()
        if self.revoked or body["token"] != TOKEN:
            raise web.HTTPUnauthorized
        return web.json_response(await getattr(self, f"_{request.match_info['method']}")(request, body))

    async def _me(self, request, body):
        return "@bot:loft"

    async def _next(self, request, body):
        self._queue = [said for said in self._queue if said["id"] != body["stored"]]
        self._polls.add(request.transport)
        self.listening.set()
        return (await until(lambda: self._queue, 600))[0]

    async def _send(self, request, body):
        fault = await self.before_write(chat := Chat(NAME, body["chat"]))
        if refusal := {
            Fault.RATE_LIMIT: web.HTTPTooManyRequests,
            Fault.OUTAGE: web.HTTPBadGateway,
            Fault.BLOCKED: web.HTTPForbidden,
        }.get(fault):
            raise refusal(headers={"Retry-After": str(self.retry_after)})
        self.posts[chat].append(post := Post(uuid.uuid4().hex, body["text"], body))
        if fault is Fault.LOST_RESPONSE:
            request.transport.abort()
        return post.id

    def settings(self):
        return {"server": self.url, "token": TOKEN}

    def channel(self):
        return Pigeon(PigeonKeys(**self.settings()))

    def user_id(self, person):
        return f"@person{person}:loft"

    def dm(self, person=1):
        return Chat(NAME, f"dm{person}")

    def group(self, number=1):
        return Chat(NAME, f"group{number}")

    async def say(self, chat, text, *, person=None, mention=False, reply_to=None, files=(), bot=False):
        private = chat.id.startswith("dm")
        person = person or (chat.id[2:] if private else 1)
        sender = {"id": self.user_id(person), "name": f"Person{person}", "is_bot": bot}
        self._newest = {"id": uuid.uuid4().hex, "chat": chat.id, "sender": sender, "text": text, "sent_at": time.time()}
        self._newest |= {"private": private, "mentioned": mention}
        await self.redeliver()
        return self._newest["id"]

    async def redeliver(self):
        self._queue.append(self._newest)

    async def disconnect(self):
        self.listening.clear()
        while self._polls:
            self._polls.pop().abort()
