"""Never calls getUpdates, which would take messages from a running bot."""

from urllib.parse import urlsplit

from channels.checks import CAN_CHAT, Checks, Finding, failed, ok, unreachable, warning
from channels.errors import ChatMoved, Rejected, TokenRefused
from channels.messages import Chat
from channels.telegram.spec import TelegramKeys
from channels.telegram.text import Json
from channels.telegram.transport import Transport

PRIVACY_ON = "Privacy mode is on, so in a group the bot may miss @mentions, and sees no other lines."
PRIVACY_REMEDY = (
    "Make the bot an admin of the group. Or send /setprivacy to @BotFather, choose Disable, "
    "then remove the bot from the group and add it again."
)
JOIN_REMEDY = "Check the id, and add the bot to the group. In a private chat, the person must write first."


class TelegramChecks(Checks):
    def __init__(self, keys: TelegramKeys) -> None:
        self._transport = Transport(keys)

    async def check(self) -> list[Finding]:
        me = await self._transport.call("getMe")
        webhook = await self._transport.call("getWebhookInfo")
        findings = [ok(f"The token is that of @{me['username']}.")]
        if url := webhook.get("url"):
            # The rest of a webhook's address is often a secret.
            problem = f"A webhook at {urlsplit(url).hostname} takes this bot's messages."
            remedy = 'Stop the program that set it, then run: curl "https://api.telegram.org/botTOKEN/deleteWebhook"'
            findings.append(failed(problem, remedy))
        if not me.get("can_read_all_group_messages"):
            findings.append(warning(PRIVACY_ON, PRIVACY_REMEDY))
        return findings

    async def check_chat(self, chat: Chat) -> list[Finding]:
        me = await self._transport.call("getMe")
        try:
            place = await self._transport.call("getChat", chat_id=chat.id)
            if place["type"] == "private":
                return [ok("The bot knows this person. Only a message can show whether they have blocked it.")]
            member = await self._transport.call("getChatMember", chat_id=chat.id, user_id=me["id"])
        except ChatMoved as moved:
            return [failed("The group has become a supergroup.", f"Use its new id, {moved.to.id}.")]
        except Rejected as error:
            return [failed(f"Telegram answered: {error}.", JOIN_REMEDY)]
        return _group_faults(chat, place, member, me) or [CAN_CHAT]

    async def check_mirroring(self, chat: Chat) -> list[Finding]:
        me = await self._transport.call("getMe")
        member = await self._transport.call("getChatMember", chat_id=chat.id, user_id=me["id"])
        unheard = warning("Reactions there do not cross: only admins are told of them.", "Make the bot an admin.")
        return [] if member["status"] == "administrator" else [unheard]

    def explain(self, error: Exception) -> Finding:
        if isinstance(error, TokenRefused):
            remedy = "Send /token to @BotFather, and put the token in telegram.token or CHATBRIDGE_TELEGRAM_TOKEN."
            return failed(f"The token is not valid: {error}.", remedy)
        return unreachable("telegram", error)

    async def close(self) -> None:
        await self._transport.close()


def _group_faults(chat: Chat, place: Json, member: Json, me: Json) -> list[Finding]:
    if place["type"] == "channel":
        return [failed("This is a channel, where the bot does not answer.", "Use the channel's discussion group.")]
    if member["status"] in ("left", "kicked") or member.get("is_member") is False:
        return [failed("The bot is not in this group.", JOIN_REMEDY)]
    faults = []
    if chat.thread and not place.get("is_forum"):
        faults.append(failed("This group has no topics.", f"Name it as {chat.parent.key}."))
    if member["status"] != "administrator":
        if not all(rights.get("can_send_messages", True) for rights in (member, place.get("permissions", {}))):
            faults.append(failed("The bot may not write there.", "Let it send messages, or make it an admin."))
        if not me.get("can_read_all_group_messages"):
            faults.append(failed(PRIVACY_ON, PRIVACY_REMEDY))
    return faults
