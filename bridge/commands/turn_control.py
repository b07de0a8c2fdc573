"""/stop, /new and /retry."""

from dataclasses import replace

from bridge.agent.messages import exchanges
from bridge.commands.registry import Call, Command
from bridge.storage import inbox, retries, transcript
from bridge.storage.inbox import State


async def stop(call: Call) -> str:
    conversation, everyone = call.conversation, call.argument.lower() == "all"
    if everyone and not call.may_change_shared:
        return call.say("admins_only")
    chosen = [turn for turn in conversation.live if everyone or turn.person == call.request.person]
    return call.say("stopped" if await conversation.halt(chosen, stale=everyone) else "nothing_to_stop")


async def new(call: Call) -> str:
    if not call.may_change_shared:
        return call.say("admins_only")
    conversation = call.conversation
    await conversation.halt(conversation.live, stale=True)
    call.changes += [
        conversation.memory.rewrite([]),
        inbox.forget_overheard(conversation.id, call.request.id),
        transcript.append(conversation.id, call.record.chat, call.request.person, transcript.MARKER, ""),
    ]
    return call.say("new")


async def retry(call: Call) -> str | None:
    conversation, person, command = call.conversation, call.request.person, call.request.event
    if any(turn.person == person for turn in conversation.live):
        return call.say("retry_busy")
    last = await retries.last_turn(call.db, conversation.id, person)
    asked = [request for request in await inbox.of_turn(call.db, last) if not request.overheard] if last else []
    if not (last and asked):
        return call.say("nothing_to_retry")
    for request in asked:
        event = replace(
            request.event, chat=command.chat, private=command.private, sender=command.sender, may_continue=False
        )
        arrival = inbox.Arrival(event, "", f"retry {call.request.id}")
        call.changes.append(inbox.add(arrival, State.WAITING, conversation.id, person, admin=call.admin))
    # An exchange that ran tools stays, so that the model knows what has already been done.
    memory = conversation.memory
    if not any(
        "tool_calls" in m for group in exchanges(memory.messages) if group[0].get("turn") == last for m in group
    ):
        call.changes.append(memory.rewrite(memory.without(last)))
    conversation.look_again()
    return None


COMMANDS = [Command("new", new), Command("stop", stop, takes_arguments=True), Command("retry", retry)]
