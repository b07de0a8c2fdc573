"""Slack, through Socket Mode and the Web API."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from channels.contract import Capabilities, Channel, Host, Rate
from channels.errors import FormatRejected, Refusal, Rejected, unless_refused
from channels.messages import Attachment, Chat, Incoming, Outgoing, Upload
from channels.slack import files, threads
from channels.slack.api import NO_THREAD, Api, Json
from channels.slack.connection import Connection
from channels.slack.emoji import code_of
from channels.slack.manifest import ALIAS_SCOPE
from channels.slack.render import SlackRenderer, literal
from channels.slack.spec import SlackKeys

CLOCK_SKEW = 600
LONGEST_NOTIFICATION = 300
STATUS, REACTION = "is thinking…", "eyes"
# A mirrored chat has another sign, which no relayed reaction is, so that clearing it never takes one of those away.
MIRRORED_REACTION, ITS_LOOKALIKE = "hourglass_flowing_sand", "hourglass"
_TIMESTAMP = re.compile(r"\d+\.\d+")


class SlackChannel(Channel):
    name = "slack"
    capabilities = Capabilities(
        ordered_ids=True,
        # Slack allows a post a second in each chat, with short bursts, and several hundred a minute in all.
        private_rates=(Rate(5, 5),),
        group_rates=(Rate(5, 5),),
        overall_rates=(Rate(300, 60),),
        # A workspace has 50 updates a minute, and finished replies need some.
        overall_preview_rates=(Rate(35, 60),),
        preview_interval=1.5,
        typing_lasts=120,
        replies_are_threads=True,
        aliases=True,
        upload_limit=1_000_000_000,
    )
    renderer = SlackRenderer()

    def __init__(self, keys: SlackKeys) -> None:
        self._api, self._command = Api(keys), keys.command

    async def listen(self, host: Host) -> None:
        await Connection(host, self._api, self._command).run()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        # Without the scope Slack ignores the name, and the words would pass for the bot's.
        if (alias := message.alias) and ALIAS_SCOPE in (await self._api.scopes() or ()):
            appearance = {"username": alias.name, "icon_url": alias.avatar or None}
            with suppress(FormatRejected):
                return await self._post(chat, replace(message, bubble=alias.bubble), **appearance)
        return await self._post(chat, message)

    async def _post(self, chat: Chat, message: Outgoing, **appearance: str | None) -> str:
        posted = await self._api.post(
            "chat.postMessage",
            chat.thread,
            is_copy=bool(message.alias),
            channel=chat.id,
            metadata=_metadata(message),
            unfurl_links=False,
            unfurl_media=False,
            **_content(message),
            **appearance,
        )
        return str(posted["ts"])

    async def find(self, chat: Chat, message: Outgoing, after: str | None) -> str | None:
        async for posted in self._posted_since(chat, message):
            if posted.get("metadata", {}).get("event_payload") == _metadata(message)["event_payload"]:
                return str(posted["ts"])
        return None

    async def find_upload(self, chat: Chat, file: Upload, message: Outgoing, after: str | None) -> str | None:
        """An upload carries no metadata, so it is known by its sender, title and size. Of twins it gives the last."""
        me = await self._api.read("auth.test")
        latest = float(after) if after and _TIMESTAMP.fullmatch(after) else 0
        found = None
        async for posted in self._posted_since(chat, message):
            if posted.get("user") == me["user_id"] and float(posted["ts"]) > latest:
                for shared in posted.get("files", ()):
                    if (shared.get("title"), shared.get("size")) == (file.name, len(file.data)):
                        found, latest = str(shared["id"]), float(posted["ts"])
        return found

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        """An update takes no name, and can bring back the bot's own. So it shows the bubble that names the author."""
        content = _content(message, editing=True)
        await self._api.write("chat.update", channel=chat.id, ts=message_id, parse="none", **content)

    async def delete(self, chat: Chat, message_id: str) -> None:
        """Slack documents that a post under another name cannot be deleted. One that is refused loses its words."""
        if message_id.startswith("F"):  # what `upload` returned
            return await self._ensure("files.delete", "file_deleted", "file_not_found", file=message_id)
        with unless_refused("cant_delete_message"):
            return await self._ensure("chat.delete", channel=chat.id, ts=message_id)
        return await self._ensure("chat.update", channel=chat.id, ts=message_id, text="…", blocks=[])

    async def upload(self, chat: Chat, file: Upload, message: Outgoing) -> str:
        return await files.upload(self._api, chat, file, literal(message.bubble.text), is_copy=bool(message.alias))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._api, attachment, limit)

    async def typing(self, chat: Chat, reply_to: str | None, active: bool = True) -> None:
        """Only threads have a status. Elsewhere, or if it is refused, a reaction stands in until it is cleared."""
        if chat.thread:
            with suppress(Rejected):
                where = {"channel_id": chat.id, "thread_ts": chat.thread}
                await self._api.write("assistant.threads.setStatus", status=STATUS if active else "", **where)
                return
        if reply_to:
            await self.react(chat, reply_to, MIRRORED_REACTION if self.is_mirrored(chat) else REACTION, active)

    def reaction_for(self, emoji: str) -> str | None:
        return ITS_LOOKALIKE if (code := code_of(emoji)) == MIRRORED_REACTION else code

    async def react(self, chat: Chat, message_id: str, reaction: str, added: bool = True) -> None:
        if _TIMESTAMP.fullmatch(message_id):  # not a command's id, nor a file's
            method, already = ("reactions.add", "already_reacted") if added else ("reactions.remove", "no_reaction")
            await self._ensure(method, already, channel=chat.id, timestamp=message_id, name=reaction)

    async def open_thread(self, chat: Chat, message_id: str, title: str) -> Chat:
        """Its first reply opens it."""
        if not _TIMESTAMP.fullmatch(message_id):
            raise Rejected("Slack does not say which message shows an upload")
        return Chat(self.name, chat.id, message_id)

    async def replies(self, chat: Chat, most: int) -> list[Incoming]:
        return await threads.latest(self._api, chat, most)

    def link(self, chat: Chat, server: str | None, message_id: str) -> str | None:
        if not _TIMESTAMP.fullmatch(message_id):
            return None
        thread = f"?thread_ts={chat.thread}" if chat.thread else ""
        return f"https://slack.com/archives/{chat.id}/p{message_id.replace('.', '')}{thread}"

    async def close(self) -> None:
        await self._api.close()

    async def _posted_since(self, chat: Chat, message: Outgoing) -> AsyncIterator[Json]:
        """The search starts from a time, since the last id that is known may be a file's."""
        oldest = f"{max(message.created_at - CLOCK_SKEW, 0):.6f}"
        method, thread = (
            ("conversations.replies", {"ts": chat.thread}) if chat.thread else ("conversations.history", {})
        )
        pages = self._api.pages(method, channel=chat.id, oldest=oldest, include_all_metadata=1, limit=200, **thread)
        try:
            async for page in pages:
                for posted in page["messages"]:
                    yield posted
        except Refusal as error:  # where history cannot be read, a repeat is better than a loss
            if chat.thread and error.code == NO_THREAD:
                async for posted in self._posted_since(chat.parent, message):
                    yield posted

    async def _ensure(self, method: str, *already: str, **arguments: Any) -> None:
        """Succeeds too if there is nothing to do, or no message left to do it to."""
        with unless_refused(*already, "message_not_found"):
            await self._api.write(method, **arguments)


def _metadata(message: Outgoing) -> Json:
    return {"event_type": "chatbridge_bubble", "event_payload": {"nonce": message.nonce}}


def _content(message: Outgoing, editing: bool = False) -> Json:
    bubble = message.bubble
    if blocks := bubble.extra.get("blocks"):
        notification = bubble.text
    elif bubble.plain is not None:
        if not message.buttons:
            return {"markdown_text": bubble.text}
        blocks, notification = [{"type": "markdown", "text": bubble.text}], literal(bubble.plain[:LONGEST_NOTIFICATION])
    elif editing or message.buttons:  # an update cannot turn mrkdwn off, and takes only 4,000 characters of `text`
        section = {"type": "rich_text_section", "elements": [{"type": "text", "text": bubble.text}]}
        blocks, notification = (
            [{"type": "rich_text", "elements": [section]}],
            literal(bubble.text[:LONGEST_NOTIFICATION]),
        )
    else:
        return {"text": literal(bubble.text), "mrkdwn": False}
    buttons = [
        {"type": "button", "text": {"type": "plain_text", "text": button.label}, "value": button.command}
        for button in message.buttons
    ]
    return {"text": notification, "blocks": [*blocks, {"type": "actions", "elements": buttons}] if buttons else blocks}
