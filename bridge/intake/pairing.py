"""A stranger gets a code, and an admin admits them by it."""

import logging
from dataclasses import dataclass

from bridge.config.schema import Config
from bridge.intake import access
from bridge.intake.codes import as_issued, new_code
from bridge.storage import accounts
from bridge.storage.database import Database, Statement
from channels.messages import Incoming

log = logging.getLogger(__name__)

MOST_WAITING = 100
APPROVED = "paired"  # the topic on which an approval is published


@dataclass(frozen=True, slots=True)
class PairingRequest:
    code: str
    account: str
    name: str  # as the stranger chose it
    requested_at: float


async def pending(db: Database) -> list[PairingRequest]:
    """Oldest first."""
    rows = await accounts.pending(db)
    return [PairingRequest(row["code"], row["account"], row["name"], row["requested_at"]) for row in rows]


async def approve(db: Database, code: str) -> str | None:
    """Returns the account, or None if no such code is waiting. The running bot tells the person."""
    if account := await accounts.approve(db, as_issued(code)):
        db.publish(APPROVED, account)
    return account


async def reject(db: Database, code: str) -> bool:
    """The person is not told, and gets no new code until this one would have expired."""
    return await accounts.reject(db, as_issued(code))


async def is_due(db: Database, config: Config, event: Incoming) -> bool:
    """Whether a stranger's message is to get a code."""
    table = config.platforms.get(event.chat.platform)
    wanted = event.private and table is not None and table.pairing
    return wanted and await accounts.may_request(db, access.account(event), MOST_WAITING)


def offer(config: Config, event: Incoming, person: str) -> tuple[str, Statement]:
    """A code, and the statement that stores it."""
    account, name, code = access.account(event), access.plain_name(event.sender), new_code(2)
    log.warning("%r (%s) asks for access. To admit them, run: chatbridge pair %s", name, account, code)
    about = {"person": person, "name": name, "locale": event.sender.locale}
    return code, accounts.request(account, code, event.chat, 3600 * config.limits.pairing_hours, **about)
