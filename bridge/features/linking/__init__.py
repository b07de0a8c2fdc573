"""/link and /unlink: several accounts as one person, with one conversation."""

import hashlib
from pathlib import Path

from bridge.api import Command, CommandCall, Registry, accounts, chats, new_id
from bridge.features.linking import store
from channels.bubbles import escape
from channels.messages import Chat

CODE_MINUTES = 10


def setup(registry: Registry) -> None:
    registry.phrases.append(Path(__file__).with_name("phrases.toml"))
    registry.tables += store.TABLES
    registry.commands += [Command("link", _link, takes_arguments=True), Command("unlink", _unlink)]


async def _link(call: CommandCall) -> str:
    event, person = call.event, await _person(call)
    # A code that a group has seen is spent too.
    offer = await store.spend(call.db, _digest(call.argument)) if call.argument else None
    if not event.private:
        return call.say("link_in_private")
    if not call.argument:
        code = new_id() + new_id()[:8]  # 100 bits
        call.changes.append(store.offer(person, _digest(code), event.chat, event.sender.locale, 60 * CODE_MINUTES))
        return call.say("link_code", code=code, minutes=CODE_MINUTES)
    if not (offer and (first := await chats.load(call.db, Chat.from_key(offer["chat"])))):
        return call.say("link_bad_code")
    if offer["person"] == person:
        return call.say("link_same")
    if await store.of_person(call.db, person):
        return call.say("link_taken")
    name = event.sender.plain_name
    own = await chats.load(call.db, event.chat) or call.record
    call.changes.extend(store.join(call.account, own, offer["person"], first))
    call.changes.extend(call.bot.merge(call.account, name, offer["person"]))
    told = call.settings.wording.say("link_told", offer["locale"], name=escape(name), account=escape(call.account))
    call.changes.extend(call.bot.post(first.chat, told))
    return call.say("link_done")


async def _unlink(call: CommandCall) -> str:
    """The first account sends all the others away. Any other leaves by itself."""
    event, person = call.event, await _person(call)
    if not event.private:
        return call.say("link_in_private")
    joined = await store.of_person(call.db, person)
    if not (leaving := [link for link in joined if call.account in (person, link["account"])]):
        return call.say("unlink_nothing")
    platforms = [name.partition(":")[0] for name in (person, *(link["account"] for link in joined))]
    for link in leaving:
        # It takes back what was made on its platform or, if another account is there too, in its private chat.
        chat = Chat.from_key(link["chat"])
        own_chats = f"{chat.platform}:" if platforms.count(chat.platform) == 1 else f"{chat.parent.key}/"
        call.changes.extend([*store.leave(link), *call.bot.split(link["account"], link["person"], own_chats)])
        for key in {link["chat"], link["first_chat"]} - {event.chat.key}:
            call.changes.extend(
                call.bot.post(Chat.from_key(key), call.say("unlink_told", account=escape(link["account"])))
            )
    return call.say("unlink_done")


async def _person(call: CommandCall) -> str:
    """The request's own is from when it arrived, which may be before an /unlink that was waiting too."""
    ((identity,),) = await call.db.read_all(accounts.identify(call.account))
    return str(identity["person"])


def _digest(code: str) -> str:
    return hashlib.sha256(code.strip("` ").lower().encode()).hexdigest()
