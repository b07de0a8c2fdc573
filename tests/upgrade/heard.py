"""Apart from stage.py, which the released version has to be able to import."""

from bridge.engine.turns.view import LOOK_IT_UP
from chatbridge_testkit.model import as_said


async def history(stage, *whose):
    """Without the notes that the released version did not add."""
    messages = [message | {"content": as_said(message)} for message in await stage.history(*whose)]
    messages[0]["content"] = messages[0]["content"].replace(f"\n\n{LOOK_IT_UP}", "")
    return messages
