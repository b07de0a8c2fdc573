"""/status, and the choices that a chat can make: /mode, /persona and /model."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from bridge.config.schema import MODES
from bridge.engine.commands.menu import ConversationCall, OwnCommand
from bridge.storage import chats
from channels.bubbles import escape


async def status(call: ConversationCall) -> str:
    profile, conversation = call.settings.profile(call.record, admin=call.admin), call.conversation
    model = call.settings.config.all_models[profile.model]
    return call.say(
        "status",
        persona=escape(profile.persona),
        model=escape(f"{profile.model} ({model.name})" if model.name else profile.model),
        mode=profile.mode,
        messages=len(conversation.history.messages),
        running=len(conversation.live),
        chat=escape(call.record.chat.key),
        you=escape(call.event.sender.id),
    )


def _choice(name: str, options: Callable[[ConversationCall], Collection[str]]) -> OwnCommand:
    async def choose(call: ConversationCall) -> str:
        valid = options(call)
        chosen = next((option for option in valid if option.casefold() == call.argument.casefold()), None)
        if call.argument and not call.may_change_shared:
            return call.say("admins_only")
        if chosen is None:
            current = getattr(call.settings.profile(call.record, admin=call.admin), name)
            listed = call.say("choices", command=name, current=escape(current), options=", ".join(map(escape, valid)))
            return f"{call.say('choice_unknown')} {listed}" if call.argument else listed
        choices: dict[str, Any] = {name: chosen}
        if name == "persona":  # its own model and mode win over those chosen before it
            persona = call.settings.config.all_personas[chosen]
            choices |= {key: None for key in ("model", "mode") if getattr(persona, key)}
        call.conversation.records[call.record.chat] = replace(call.record, **choices)
        call.changes.append(chats.choose(call.record.chat, **choices))
        return call.say("chosen", command=name, current=escape(chosen))

    return OwnCommand(name, choose, takes_arguments=True)


COMMANDS = [
    OwnCommand("status", status),
    _choice("mode", lambda _: MODES),
    _choice("persona", lambda call: call.settings.personas_for(call.record, admin=call.admin)),
    _choice("model", lambda call: call.settings.models_for(call.record, admin=call.admin)),
]
