"""Never opens a socket, since Slack would share the events between it and a running bot."""

from channels.checks import CAN_CHAT, Checks, Finding, failed, ok, unreachable, warning
from channels.errors import Rejected
from channels.messages import Chat
from channels.slack.api import Api
from channels.slack.manifest import MIRRORING_SCOPES, NEEDED_SCOPES
from channels.slack.spec import SlackKeys

SCOPE_REMEDY = "Under OAuth & Permissions, add what is missing to Bot Token Scopes, then reinstall the app."
INVITE_REMEDY = "Check the id, and /invite the bot to that channel."


class SlackChecks(Checks):
    def __init__(self, keys: SlackKeys) -> None:
        self._api = Api(keys)

    async def check(self) -> list[Finding]:
        return [*await self.explained(self.check_bot_token()), *await self.explained(self.check_app_token())]

    async def check_key(self, key: str) -> list[Finding]:
        return await (self.check_bot_token() if key == "bot_token" else self.check_app_token())

    async def check_bot_token(self) -> list[Finding]:
        self._api.check_token_shapes("bot_token")
        me = await self._api.read("auth.test")
        scopes = await self._api.scopes()
        findings = [ok(f"bot_token is that of {me.get('user', me['user_id'])} in {me.get('team', me['team_id'])}.")]
        if scopes is None:
            findings.append(warning("Slack did not list the token's scopes.", "Compare them with the manifest."))
        elif missing := [scope for scope in NEEDED_SCOPES if scope not in scopes]:
            findings.append(failed(f"The app lacks these scopes: {', '.join(missing)}.", SCOPE_REMEDY))
        return findings

    async def check_app_token(self) -> list[Finding]:
        self._api.check_token_shapes("app_token")
        await self._api.socket_url()
        return [ok("app_token may open a Socket Mode connection.")]

    async def check_chat(self, chat: Chat) -> list[Finding]:
        try:
            self._api.check_token_shapes("bot_token")
            channel = (await self._api.read("conversations.info", channel=chat.id))["channel"]
            if channel.get("is_member") is False and not channel.get("is_im"):
                return [failed("The bot is not in this channel.", INVITE_REMEDY)]
            method, thread = ("replies", {"ts": chat.thread}) if chat.thread else ("history", {})
            await self._api.read(f"conversations.{method}", channel=chat.id, limit=1, **thread)
            scopes = await self._api.scopes()
        except Rejected as error:
            return [failed(f"Slack answered {error}.", SCOPE_REMEDY if "scope" in str(error) else INVITE_REMEDY)]
        if channel.get("is_archived") or channel.get("is_read_only"):
            return [failed("The channel is archived or read-only.", "Open it for posting again.")]
        if scopes is not None and "chat:write" not in scopes:
            return [failed("The app lacks the scope chat:write.", SCOPE_REMEDY)]
        return [CAN_CHAT]

    async def check_mirroring(self, chat: Chat) -> list[Finding]:
        scopes = await self._api.scopes() or ()
        remedy = "Under App Manifest, paste the one in docs/slack.md, then reinstall the app."
        lacking = [scope for scope in MIRRORING_SCOPES if scope not in scopes]
        return [warning(f"The app lacks the scope {scope}, so {MIRRORING_SCOPES[scope]}.", remedy) for scope in lacking]

    async def is_server(self, name: str) -> bool:
        return name.startswith("T")

    def explain(self, error: Exception) -> Finding:
        problem, _, advice = str(error).partition(". ")  # the adapter adds advice to a fault in a token
        return failed(f"{problem}.", advice) if advice else unreachable("slack", error)

    async def close(self) -> None:
        await self._api.close()
