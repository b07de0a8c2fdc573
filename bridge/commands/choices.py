"""/status, and the choices that a chat can make: /mode, /persona and /model."""

from collections.abc import Callable, Collection

from bridge.commands.registry import Call, Command
from bridge.config.schema import MODES, Config
from bridge.storage import chats
from channels.bubbles import escape


async def status(call: Call) -> str:
    profile, conversation = call.settings.profile(call.record), call.conversation
    return call.say(
        "status",
        persona=escape(profile.persona),
        model=escape(profile.model),
        mode=profile.mode,
        messages=len(conversation.memory.messages),
        running=len(conversation.live),
        chat=escape(call.record.chat.key),
        you=escape(call.request.event.sender.id),
    )


def _choice(name: str, options: Callable[[Config], Collection[str]]) -> Command:
    async def choose(call: Call) -> str:
        valid = options(call.settings.config)
        chosen = next((option for option in valid if option.casefold() == call.argument.casefold()), None)
        if chosen is None:
            current = getattr(call.settings.profile(call.record), name)
            return call.say("choices", command=name, current=escape(current), options=", ".join(map(escape, valid)))
        if not call.may_change_shared:
            return call.say("admins_only")
        setattr(call.record, name, chosen)
        call.changes.append(chats.choose(call.record.chat, **{name: chosen}))
        return call.say("chosen", command=name, current=escape(chosen))

    return Command(name, choose, takes_arguments=True)


COMMANDS = [
    Command("status", status),
    _choice("mode", lambda _: MODES),
    _choice("persona", lambda config: config.all_personas),
    _choice("model", lambda config: config.all_models),
]
