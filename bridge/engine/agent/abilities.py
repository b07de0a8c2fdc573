"""Tells the model what it cannot do, so that it does not pretend to."""

from collections.abc import Sequence

from bridge.engine.hooks.context import Ability, Tool

_WORDS = [(ability, ability.value) for ability in Ability]


def inabilities(offered: Sequence[Tool]) -> str:
    """With a proviso beside any tool, since one from elsewhere may have an ability without declaring it."""
    had = {ability for tool in offered for ability in tool.abilities}
    if not (lacking := [words for ability, words in _WORDS if ability not in had]):
        return ""
    listed = " or ".join(filter(None, (", ".join(lacking[:-1]), lacking[-1])))
    return f"{'Unless a tool does, you' if offered else 'You'} cannot {listed}."
