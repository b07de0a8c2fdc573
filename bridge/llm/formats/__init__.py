"""The wire formats: a module each, named as in `[model] api`, and imported only when a model uses it."""

import importlib

from bridge.config.schema import Model
from bridge.llm.formats.base import WireFormat


def format_for(model: Model) -> WireFormat:
    wire_format: WireFormat = importlib.import_module(f"{__name__}.chat").FORMAT(model)
    return wire_format
