"""What a turn needs from the rest of the engine."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from bridge.agent.models import Models
from bridge.config.settings import Settings
from bridge.delivery.courier import Courier
from bridge.media.attachments import AttachmentReader
from bridge.platforms import Platforms
from bridge.rooms.relay import Relay
from bridge.storage.database import Database, Statement
from bridge.tools.toolbox import Toolbox
from bridge.turns.approvals import Approvals
from bridge.turns.turn import Turn
from turnreply import Outcome

FinishHook = Callable[[Turn, Outcome], Iterable[Statement]]


@dataclass(frozen=True)
class Services:
    db: Database
    settings: Settings
    platforms: Platforms
    courier: Courier
    relay: Relay
    models: Models
    attachments: AttachmentReader
    toolbox: Toolbox
    approvals: Approvals
    # Asked before a turn's work begins. A text ends the turn with that text and no model call.
    objections: list[Callable[[Turn], Awaitable[str | None]]] = field(default_factory=list)
    # Each gives statements to commit together with a turn's ending.
    on_finish: list[FinishHook] = field(default_factory=list)
