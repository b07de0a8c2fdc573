"""/link and /unlink: several accounts as one person, with one conversation."""

import hashlib
from typing import TYPE_CHECKING

from bridge.commands.registry import Call, Command
from bridge.delivery.courier import Courier
from bridge.delivery.packing import Layout
from bridge.ids import new_id
from bridge.intake.access import account, plain_name
from bridge.storage import accounts, chats, links
from channels.bubbles import escape
from channels.messages import Chat

if TYPE_CHECKING:
    from bridge.app import App

CODE_MINUTES = 10


def attach(app: "App") -> None:
    linking = Linking(app.courier)
    app.commands.add(Command("link", linking.link, takes_arguments=True), Command("unlink", linking.unlink))


class Linking:
    def __init__(self, courier: Courier) -> None:
        self._courier = courier

    async def link(self, call: Call) -> str:
        event, person = call.request.event, await _person(call)
        # A code that a group has seen is spent too.
        offer = await links.spend(call.db, _digest(call.argument)) if call.argument else None
        if not event.private:
            return call.say("link_in_private")
        if not call.argument:
            code = new_id() + new_id()[:8]  # 100 bits
            call.changes.append(links.offer(person, _digest(code), event.chat, event.sender.locale, 60 * CODE_MINUTES))
            return call.say("link_code", code=code, minutes=CODE_MINUTES)
        if not (offer and (first := await chats.load(call.db, Chat.from_key(offer["chat"])))):
            return call.say("link_bad_code")
        if offer["person"] == person:
            return call.say("link_same")
        if await links.of_person(call.db, person):
            return call.say("link_taken")
        name = plain_name(event.sender)
        call.changes += links.join(account(event), name, event.chat, offer["person"], first)
        told = call.settings.wording.say(
            "link_told", offer["locale"], name=escape(name), account=escape(account(event))
        )
        self._tell(call, first.chat, told)
        return call.say("link_done")

    async def unlink(self, call: Call) -> str:
        """The first account sends all the others away. Any other leaves by itself."""
        event, person = call.request.event, await _person(call)
        if not event.private:
            return call.say("link_in_private")
        joined = await links.of_person(call.db, person)
        if not (leaving := [link for link in joined if account(event) in (person, link["account"])]):
            return call.say("unlink_nothing")
        platforms = [name.partition(":")[0] for name in (person, *(link["account"] for link in joined))]
        for link in leaving:
            call.changes += links.leave(link, alone_on_platform=platforms.count(link["account"].partition(":")[0]) == 1)
            for key in {link["chat"], link["first_chat"]} - {event.chat.key}:
                self._tell(call, Chat.from_key(key), call.say("unlink_told", account=escape(link["account"])))
        return call.say("unlink_done")

    def _tell(self, call: Call, chat: Chat, text: str) -> None:
        if self._courier.serves(chat):
            call.changes += self._courier.post(chat, text, Layout(new_id()))
            call.notified.append(chat)


async def _person(call: Call) -> str:
    """The request's own is from when it arrived, which may be before an /unlink that was waiting too."""
    ((identity,),) = await call.db.read_all(accounts.identify(account(call.request.event)))
    return str(identity["person"])


def _digest(code: str) -> str:
    return hashlib.sha256(code.strip("` ").lower().encode()).hexdigest()
