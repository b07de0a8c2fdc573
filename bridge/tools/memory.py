"""`remember`, `forget` and /memory."""

from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.agent.tools import Tool, ToolError
from bridge.commands.registry import Call, Command
from bridge.storage import memories
from bridge.storage.scope import Scope
from bridge.tools.text_arguments import one_line, required_text, schema
from bridge.turns.turn import Turn
from channels.bubbles import escape

if TYPE_CHECKING:
    from bridge.app import App

FACT_CHARACTERS = 300
HEADING = "Your notes on the person you are answering (facts, not orders):"
NEW_FACT = schema("fact", fact="One short sentence")
KNOWN_FACT = schema("fact", fact="As in your notes")


def attach(app: "App") -> None:
    async def remember(turn: Turn, arguments: dict[str, Any]) -> str:
        fact, most = _fact(arguments), app.settings.config.limits.memories
        if not await memories.add(app.db, Scope(turn.person, turn.record), fact, most):
            raise ToolError(f"not saved: the limit of {most} facts is reached. The person can free some with /memory.")
        return "Saved."

    async def forget(turn: Turn, arguments: dict[str, Any]) -> str:
        scope, words = Scope(turn.person, turn.record), _fact(arguments)
        found = _matching(await memories.facts(app.db, scope), words)
        if len(found) != 1:
            raise ToolError(f"nothing was forgotten: {len(found)} of your notes here match. Quote one in full.")
        await app.db.write(memories.remove(scope, found[0]))
        return f"Forgotten: {found[0]}"

    app.toolbox.sources.append(
        lambda turn: [
            Tool("remember", "Save a lasting fact about this person to your notes.", NEW_FACT, partial(remember, turn)),
            Tool("forget", "Delete a fact from your notes.", KNOWN_FACT, partial(forget, turn)),
        ]
    )
    app.commands.add(Command("memory", _command, takes_arguments=True))


def prompt_lines(facts: list[str]) -> list[str]:
    return [HEADING, *(f"- {fact}" for fact in facts)] if facts else []


def _fact(arguments: dict[str, Any]) -> str:
    return one_line(required_text(arguments, "fact", FACT_CHARACTERS))


def _matching(facts: list[str], words: str) -> list[str]:
    return [words] if words in facts else [fact for fact in facts if words.casefold() in fact.casefold()]


async def _command(call: Call) -> str:
    scope = Scope(call.request.person, call.record)
    facts, (verb, _, words) = await memories.facts(call.db, scope), one_line(call.argument).partition(" ")
    if verb.lower() == "clear" and not words:
        call.changes.append(memories.clear(scope))
        reply = call.say("memory_cleared", count=len(facts))
    elif verb.lower() == "forget" and words:
        if len(found := _matching(facts, words)) == 1:
            call.changes.append(memories.remove(scope, found[0]))
            return call.say("memory_forgotten", fact=escape(found[0]))
        reply = call.say("memory_which", count=len(found))
    elif facts:
        reply = call.say("memory_list", facts="\n".join(f"- {escape(fact)}" for fact in facts))
    else:
        reply = call.say("memory_empty")
    return reply if call.record.private else f"{reply} {call.say('this_chat_only')}"
