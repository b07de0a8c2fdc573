"""Discord as a `Channel`."""

import base64
import contextlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial

from discord.http import Route

from channels.contract import Capabilities, Channel, Host, Rate
from channels.discord import attachments, threads, webhooks
from channels.discord.api import FILE_TIMEOUT, UNKNOWN_MESSAGE, UNKNOWN_WEBHOOK, Api, Payload, snowflake_at
from channels.discord.directory import channel_of
from channels.discord.gateway import TOKEN_ADVICE
from channels.discord.interactions import button_rows
from channels.discord.receiver import Receiver
from channels.discord.render import DiscordRenderer, literal
from channels.discord.spec import DiscordKeys
from channels.errors import Misconfigured, Refusal, Rejected, unless_refused
from channels.messages import Attachment, Bubble, Chat, Incoming, Outgoing, Upload, VoiceNote

TOKEN_SHAPE = re.compile(r"[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)
NONCE_WINDOW = 60  # Discord promises "a few minutes", and the resend must fall within them too
CLOCK_SKEW = 60
SUPPRESS_EMBEDS, SUPPRESS_NOTIFICATIONS, IS_VOICE_MESSAGE = 1 << 2, 1 << 12, 1 << 13
THREAD_ARCHIVED, THREAD_EXISTS, MISSING_PERMISSIONS = 50083, 160004, 50013
LONGEST_TITLE, NO_TITLE = 100, "…"
NOT_A_MEMBER = (10007, 10013)  # an unknown member, an unknown user
MAY_NOT_REPLY = (160002, 160009)  # without the Read Message History permission


class DiscordChannel(Channel):
    name = "discord"
    renderer = DiscordRenderer()
    # Discord publishes only the overall rate. The response headers overrule the usual one for a channel.
    capabilities = Capabilities(
        ordered_ids=True,
        private_rates=(Rate(5, 5),),
        group_rates=(Rate(5, 5),),
        overall_rates=(Rate(50, 1),),
        threads_share_rates=False,
        preview_interval=1.25,
        typing_lasts=10,
        upload_limit=10 << 20,
        covers_files=True,
        aliases=True,
    )

    def __init__(self, keys: DiscordKeys) -> None:
        self._token_is_well_formed = bool(TOKEN_SHAPE.fullmatch(token := keys.token.get_secret_value().strip()))
        self._api = Api(token, keys.api_url)
        self._webhooks = webhooks.Webhooks(self._api)

    async def listen(self, host: Host) -> None:
        if not self._token_is_well_formed:
            raise Misconfigured(f"The Discord token must be three parts joined by dots, with no spaces. {TOKEN_ADVICE}")
        await Receiver(self._api, host).run()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        return await self._post(chat, message, lambda body: {"json": body})

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        name = attachments.SPOILER_PREFIX + file.name if file.spoiler else file.name

        def with_file(body: Payload, voice: VoiceNote | None = None) -> Payload:
            body = body | {"attachments": [{"id": "0", "filename": name}]}
            if voice:
                body = _as_voice_message(body, voice)
            form = [
                {"name": "payload_json", "value": json.dumps(body)},
                {"name": "files[0]", "value": file.data, "filename": name, "content_type": file.mime},
            ]
            return {"form": form, "timeout": FILE_TIMEOUT}

        if file.voice and not (message.bubble.text or message.buttons):  # a voice message can hold nothing else
            with contextlib.suppress(Rejected):  # it takes a permission of its own
                return await self._post(chat, message, partial(with_file, voice=file.voice))
        return await self._post(chat, message, with_file)

    async def find(self, chat: Chat, message: Outgoing, after: str | None) -> str | None:
        has_nonce = not message.alias and time.time() - message.created_at < NONCE_WINDOW  # a webhook takes none
        if has_nonce and not message.withdrawn:
            return None
        start = snowflake_at(message.created_at)
        if after:  # it rules out earlier twins, so there is room to allow for a fast clock
            start = max(int(after), snowflake_at(message.created_at - CLOCK_SKEW))
        elif message.alias:  # here the search is the only guard, and no copy has been sent that could be a twin
            start = snowflake_at(message.created_at - CLOCK_SKEW)
        me = await self._api.call("GET", "/users/@me")
        application = await self._api.application_id() if message.alias else None
        async for posted in self._api.messages_after(channel_of(chat), start):
            if posted["author"]["id"] == me["id"]:
                if _matches(posted, message):
                    return str(posted["id"])
            elif message.alias and posted.get("application_id") == application and _shows(posted, message.alias.bubble):
                return str(posted["id"])
        return None

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        if message.alias:
            body = _body(message.alias.bubble)
            with unless_refused(UNKNOWN_MESSAGE, UNKNOWN_WEBHOOK):  # then the bot may have posted it itself
                await self._reopening(chat, partial(self._webhooks.change, "PATCH", chat, message_id, body))
                return
        await self._change("PATCH", chat, message_id, _own_body(message))

    async def delete(self, chat: Chat, message_id: str) -> None:
        with unless_refused(UNKNOWN_MESSAGE):
            with unless_refused(MISSING_PERMISSIONS):
                await self._change("DELETE", chat, message_id)
                return
            await self._reopening(chat, partial(self._webhooks.change, "DELETE", chat, message_id))

    async def react(self, chat: Chat, message_id: str, reaction: str, added: bool = True) -> None:
        path = "/channels/{channel_id}/messages/{message_id}/reactions/{emoji}/@me"
        ids = {"channel_id": channel_of(chat), "message_id": message_id, "emoji": reaction}
        await self._reopening(chat, partial(self._api.call, "PUT" if added else "DELETE", path, **ids))

    async def open_thread(self, chat: Chat, message_id: str, title: str) -> Chat:
        path, name = "/channels/{channel_id}/messages/{message_id}/threads", title.strip()[:LONGEST_TITLE] or NO_TITLE
        try:
            with unless_refused(THREAD_EXISTS):
                await self._api.call("POST", path, {"name": name}, channel_id=chat.id, message_id=message_id)
        except Refusal:  # a member may have opened it, where the bot may not
            await self._api.channel(message_id)
        return Chat(self.name, chat.id, message_id)

    async def clear_title(self, thread: Chat) -> None:
        """A thread's creator needs no permission for it."""
        path, ids = "/channels/{channel_id}", {"channel_id": channel_of(thread)}
        found, me = await self._api.call("GET", path, **ids), await self._api.call("GET", "/users/@me")
        if found.get("owner_id") == me["id"] and found["name"] != NO_TITLE:
            await self._reopening(thread, partial(self._api.call, "PATCH", path, {"name": NO_TITLE}, **ids))

    async def typing(self, chat: Chat, reply_to: str | None, active: bool = True) -> None:
        if active:
            await self._api.call("POST", "/channels/{channel_id}/typing", channel_id=channel_of(chat))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await attachments.download(self._api, attachment, limit)

    async def replies(self, chat: Chat, most: int) -> list[Incoming]:
        return await threads.latest(self._api, chat, most)

    async def roles(self, chat: Chat, server: str | None, sender_id: str) -> tuple[str, ...] | None:
        with unless_refused(*NOT_A_MEMBER):
            return tuple((await self._api.member(server, sender_id))["roles"]) if server else ()
        return None

    def link(self, chat: Chat, server: str | None, message_id: str) -> str | None:
        return f"https://discord.com/channels/{server or '@me'}/{channel_of(chat)}/{message_id}"

    async def close(self) -> None:
        await self._api.close()

    async def _post(self, chat: Chat, message: Outgoing, request: Callable[[Payload], Payload]) -> str:
        """`request` gives the arguments of a call that carries a body."""
        flags = {"flags": SUPPRESS_EMBEDS | (SUPPRESS_NOTIFICATIONS if message.silent else 0)}
        if alias := message.alias:
            body = _body(alias.bubble) | webhooks.appearance(alias) | flags
            if posted := await self._webhooks.post(chat, **request(body)):
                return posted
        body = _own_body(message) | {"nonce": message.nonce, "enforce_nonce": True} | flags
        if target := _reply_target(message):
            reference = {"message_id": target, "fail_if_not_exists": False}
            with unless_refused(*MAY_NOT_REPLY):
                return await self._post_as_bot(chat, request(body | {"message_reference": reference}))
        return await self._post_as_bot(chat, request(body))

    async def _post_as_bot(self, chat: Chat, request: Payload) -> str:
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel_of(chat))
        with unless_refused(UNKNOWN_MESSAGE):
            return str((await self._api.request(route, **request))["id"])
        # An earlier attempt arrived and has been deleted. This id sorts where a new message would.
        return str(snowflake_at(time.time()))

    async def _change(self, method: str, chat: Chat, message_id: str, body: Payload | None = None) -> None:
        path, ids = "/channels/{channel_id}/messages/{message_id}", {"channel_id": channel_of(chat)}
        await self._reopening(chat, partial(self._api.call, method, path, body, message_id=message_id, **ids))

    async def _reopening(self, chat: Chat, call: Callable[[], Awaitable[None]]) -> None:
        """Only a send reopens a thread by itself."""
        with unless_refused(THREAD_ARCHIVED):
            await call()
            return
        await self._api.call("PATCH", "/channels/{channel_id}", {"archived": False}, channel_id=channel_of(chat))
        await call()


def _content(bubble: Bubble) -> str:
    return literal(bubble.text) if bubble.plain is None else bubble.text


def _body(bubble: Bubble) -> Payload:
    return {"content": _content(bubble), "allowed_mentions": {"parse": [], "replied_user": False}}


def _own_body(message: Outgoing) -> Payload:
    return _body(message.bubble) | {"components": button_rows(message.buttons)}


def _as_voice_message(body: Payload, voice: VoiceNote) -> Payload:
    shown = {"duration_secs": voice.seconds, "waveform": base64.b64encode(bytes(voice.waveform)).decode()}
    bare = {key: value for key, value in body.items() if key not in ("content", "components")}
    return bare | {"flags": body["flags"] | IS_VOICE_MESSAGE, "attachments": [body["attachments"][0] | shown]}


def _reply_target(message: Outgoing) -> str | None:
    """An edit's id begins with that of its message. Discord refuses anything that is no id at all."""
    target = (message.reply_to or "").partition(":")[0]
    return target if target.isdecimal() else None


def _matches(posted: Payload, message: Outgoing) -> bool:
    """History has no nonces. Discord trims white space, and drops a reference to a message that is gone."""
    replied_to = posted.get("message_reference", {}).get("message_id")
    return replied_to in (None, _reply_target(message)) and _shows(posted, message.bubble)


def _shows(posted: Payload, bubble: Bubble) -> bool:
    return bool(posted["content"].split() == _content(bubble).split())
