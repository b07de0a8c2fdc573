"""A stranger gets a code, and an admin admits them by it."""

from dataclasses import dataclass

from bridge.intake.codes import as_issued
from bridge.storage import accounts
from bridge.storage.database import Database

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
