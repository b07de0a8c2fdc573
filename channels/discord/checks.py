"""Uses REST alone, since each connection to the gateway spends one of the day's starts."""

from collections.abc import Iterator

from discord import ApplicationFlags, ChannelType, Permissions

from channels.checks import CAN_CHAT, Checks, Finding, failed, ok, unreachable, warning
from channels.discord.api import Api, Payload
from channels.discord.channel import TOKEN_SHAPE
from channels.discord.directory import FORUM_TYPES, THREAD_TYPES, channel_of
from channels.discord.gateway import TOKEN_ADVICE, WITHOUT_CONTENT
from channels.discord.spec import DiscordKeys
from channels.errors import Rejected, SendError, TokenRefused
from channels.messages import Chat

NEEDED = Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, read_message_history=True, attach_files=True
)
FOR_MIRRORING = {
    "manage_webhooks": "copies appear as quotes from the bot",
    "read_message_history": "copies appear as quotes from the bot",
    "create_public_threads": "other sides' threads appear as replies",
    "add_reactions": "other sides' reactions do not appear",
}
INVITED_WITH = NEEDED | Permissions(**dict.fromkeys(FOR_MIRRORING, True))
PERMISSION_REMEDY = "Allow it under Edit Channel, Permissions."
CONTENT_INTENT = ApplicationFlags(gateway_message_content=True, gateway_message_content_limited=True)
PORTAL = "In the Discord developer portal, open your application"


class DiscordChecks(Checks):
    def __init__(self, keys: DiscordKeys) -> None:
        self._token = keys.token.get_secret_value()
        self._api = Api(self._token, keys.api_url)

    async def check(self) -> list[Finding]:
        me = await self._me()
        application = await self._api.call("GET", "/oauth2/applications/@me")
        servers = await self._api.call("GET", "/users/@me/guilds")
        invite_link = (
            f"https://discord.com/oauth2/authorize?client_id={application['id']}"
            f"&scope=bot+applications.commands&permissions={INVITED_WITH.value}"
        )
        self.next_step = f"Add it to your Discord server: {invite_link}"
        findings = [ok(f"The token is that of {me['username']}.")]
        if not application.get("flags", 0) & CONTENT_INTENT.value:
            remedy = f"{PORTAL}, then Bot, and switch on Message Content Intent."
            findings.append(warning(WITHOUT_CONTENT, remedy))
        if application.get("interactions_endpoint_url"):
            remedy = f"{PORTAL}, then General Information, and clear Interactions Endpoint URL."
            findings.append(failed("Slash commands and buttons go to another program.", remedy))
        if not servers:
            findings.append(warning("The bot is in no server yet.", f"Invite it: {invite_link}"))
        return findings

    async def check_chat(self, chat: Chat) -> list[Finding]:
        try:
            me = await self._me()
            channel = await self._api.channel(channel_of(chat))
            if not (server_id := channel.get("guild_id")):
                return [ok("The bot knows this DM. Only a message can show whether the person takes it.")]
            in_thread = channel["type"] in THREAD_TYPES
            parent = await self._api.channel(channel["parent_id"]) if in_thread else channel
            granted = await self._granted(server_id, parent, me["id"])
        except Rejected as error:
            return [failed(f"{error}.", "Check the id, invite the bot to that server, and give it View Channel there.")]
        if parent["id"] != chat.id:
            actual = Chat("discord", parent["id"], channel["id"] if in_thread else None)
            return [failed("A thread is named by its channel and its own id.", f"Name this one as {actual.key}.")]
        return list(_faults(channel, granted)) or [CAN_CHAT]

    async def check_mirroring(self, chat: Chat) -> list[Finding]:
        me, channel = await self._me(), await self._api.channel(chat.id)
        granted = await self._granted(channel["guild_id"], channel, me["id"]) if "guild_id" in channel else None
        lacking = [name for name in FOR_MIRRORING if granted is not None and not getattr(granted, name)]
        return [
            warning(f"The bot lacks {_label(name)} there, so {FOR_MIRRORING[name]}.", PERMISSION_REMEDY)
            for name in lacking
        ]

    async def is_server(self, name: str) -> bool:
        try:
            await self._me()
            return bool(await self._server(name))
        except SendError:
            return False

    def explain(self, error: Exception) -> Finding:
        if isinstance(error, TokenRefused):
            return failed(f"The token is not valid: {error}.", TOKEN_ADVICE)
        return unreachable("discord", error)

    async def close(self) -> None:
        await self._api.close()

    async def _me(self) -> Payload:
        if not TOKEN_SHAPE.fullmatch(self._token):
            raise TokenRefused("it must be three parts joined by dots, with no spaces")
        return dict(await self._api.call("GET", "/users/@me"))

    async def _granted(self, server_id: str, channel: Payload, bot_id: str) -> Permissions:
        server, member = await self._server(server_id), await self._api.member(server_id, bot_id)
        return _permissions(server, channel, bot_id, member["roles"])

    async def _server(self, server_id: str) -> Payload:
        return dict(await self._api.call("GET", "/guilds/{guild_id}", guild_id=server_id))


def _label(permission: str) -> str:
    return permission.replace("_", " ").title()


def _permissions(server: Payload, channel: Payload, bot_id: str, roles: list[str]) -> Permissions:
    """The roles' permissions, then the channel's overwrites for @everyone, for the roles, and for the bot."""
    everyone, granted = server["id"], Permissions.none()
    for role in server["roles"]:
        if role["id"] in (everyone, *roles):
            granted.value |= int(role["permissions"])
    if granted.administrator:
        return Permissions.all()
    for ids in ([everyone], roles, [bot_id]):
        allow = deny = 0
        for overwrite in channel.get("permission_overwrites", ()):
            if overwrite["id"] in ids:
                allow, deny = allow | int(overwrite["allow"]), deny | int(overwrite["deny"])
        granted.handle_overwrite(allow, deny)
    return granted


def _faults(channel: Payload, granted: Permissions) -> Iterator[Finding]:
    if channel["type"] == ChannelType.category.value:
        yield failed("This is a category.", "Name one of its channels.")
    if channel.get("thread_metadata", {}).get("locked") and not granted.manage_threads:
        yield failed("The thread is locked.", "Unlock it.")
    sending = "send_messages_in_threads" if channel["type"] in (*THREAD_TYPES, *FORUM_TYPES) else "send_messages"
    needs = (("view_channel", failed), (sending, failed), ("read_message_history", warning), ("attach_files", warning))
    for name, finding in needs:
        if not getattr(granted, name):
            yield finding(f"The bot lacks {_label(name)} there.", PERMISSION_REMEDY)
