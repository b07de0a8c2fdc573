"""/catchup and /forget."""

from bridge.api import Briefing, Command, CommandCall, Context, TurnContext
from bridge.features.archive.lines import Line
from bridge.features.archive.reader import ArchiveReader
from bridge.features.archive.showing import by_label, fitting, show
from bridge.features.archive.threads import recent

CATCH_UP = "/catchup"  # the text of the turn's message, which /retry keeps
MOST_LINES, MOST_BYTES = 400, 60_000
TASK = (
    "[The person has asked what they missed. Sum up the messages above briefly, in the language of the chat: the"
    " topics, what was decided, and anything meant for them. Say who said what.]"
)
NOTHING = "[Tell the person that nothing has been said since they last wrote.]"


async def catch_up(call: CommandCall) -> str | None:
    lines, notes = await _missed(call, ArchiveReader(call), 1)
    if not (lines or notes):
        return call.say("catchup_nothing")
    call.ask(CATCH_UP)
    return None


async def briefing(turn: TurnContext, room: int) -> Briefing | None:
    if turn.event.text != CATCH_UP:
        return None
    reader = ArchiveReader(turn, turn.turn_id)
    missed, notes = await _missed(turn, reader, MOST_LINES + 1)
    lines = missed[: fitting([[line] for line in missed[:MOST_LINES]], min(room, MOST_BYTES), linked=False)][::-1]
    remarks = [turn.say("catchup_partly", count=len(lines))] if len(lines) < len(missed) else []
    remarks += [turn.say("catchup_unread")] if notes and not remarks else []
    # A summary needs no links, and they would take half of the room.
    text = f"{await show(turn, lines, {})}\n{TASK}" if lines else NOTHING
    return Briefing(text, by_label(lines), remarks)


async def _missed(context: Context, reader: ArchiveReader, most: int) -> tuple[list[Line], list[str]]:
    """Newest first. They have seen the replies to their own messages."""
    lines, notes = await recent(context, reader, 0, most + MOST_LINES)
    missed = list[Line]()
    for line in lines:
        if line.person not in (context.person, context.account):
            missed.append(line)
        elif not line.is_reply and await _marks_their_place(context, line):
            break
    return missed[:most], notes


async def _marks_their_place(context: Context, line: Line) -> bool:
    """A /catchup that failed or was stopped has told them nothing."""
    if line.text != CATCH_UP:
        return True
    told = await context.db.read("SELECT 1 FROM turns WHERE id = ? AND ending = 'answered'", line.turn_id)
    return bool(told) and (line.chat, line.message_id) != (context.event.chat, context.event.id)


async def forget(call: CommandCall) -> str:
    if not call.record.private:
        return call.say("forget_in_private")
    if call.argument:  # they mean one thing, and would lose everything
        return call.say("forget_no_argument")
    await call.forget()
    return call.say("forget_done")


COMMANDS = [Command("catchup", catch_up, starts_turn=True), Command("forget", forget)]
