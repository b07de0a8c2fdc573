"""/allow and /deny."""

from bridge.engine.commands.menu import ConversationCall, OwnCommand
from bridge.engine.turns.approvals import answerable
from bridge.storage.minutes import Lane
from bridge.storage.states import TurnState


def _verdict(name: str, allowed: bool) -> OwnCommand:
    async def answer(call: ConversationCall) -> str:
        code, person = call.argument.lower(), call.person
        live = [turn for turn in call.conversation.live if not turn.closing]
        waiting = [(turn, approval) for turn in live for approval in answerable(turn, call.settings)]
        # With no code it means the sender's own question, if there is just one.
        found = [(t, a) for t, a in waiting if (a.code == code if code else t.person == person)]
        if len(found) != 1:
            return call.say("approval_which" if found else "approval_gone")
        turn, approval = found[0]
        # An admin's linked account shares their turns, and not their rights.
        if not call.admin and (turn.person != person or turn.admin):
            return call.say("approval_not_yours")
        approval.allowed = allowed
        state = TurnState.ASKING if answerable(turn, call.settings) else TurnState.RUNNING
        call.changes.extend([turn.checkpoint(state), *call.conversation.approvals.withdraw_buttons(turn, [approval])])
        turn.answered.set()
        return call.say("approval_allowed" if allowed else "approval_denied", code=approval.code)

    return OwnCommand(name, answer, takes_arguments=True, lane=Lane.URGENT)


COMMANDS = [_verdict("allow", True), _verdict("deny", False)]
