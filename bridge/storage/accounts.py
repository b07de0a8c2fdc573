"""Rights that were granted outside the config, and the codes that lead to them."""

import time
from enum import StrEnum

from bridge.storage.database import Database, Row, Statement, insert, upsert
from channels.messages import Chat

# The one place where an account becomes a person. It takes the account twice.
PERSON = "COALESCE((SELECT person FROM accounts WHERE account = ?), ?)"
_PENDING = "state = 'pending' AND expires_at > ?"


class Role(StrEnum):
    MEMBER = "member"
    ADMIN = "admin"


def identify(account: str) -> Statement:
    return Statement(
        f"SELECT {PERSON} AS person, (SELECT role FROM accounts WHERE account = ?) AS role", (account,) * 3
    )


async def granted(db: Database) -> list[Row]:
    return await db.read("SELECT account, name, role FROM accounts WHERE role IS NOT NULL ORDER BY account")


async def revoke(db: Database, account: str) -> bool:
    revoked, _ = await db.write(
        Statement("UPDATE accounts SET role = NULL WHERE account = ? AND role IS NOT NULL RETURNING 1", (account,)),
        Statement("DELETE FROM pairing_requests WHERE account = ? AND state = 'approved'", (account,)),
    )
    return bool(revoked)


async def may_request(db: Database, account: str, most: int) -> bool:
    """Whether the account has no live code, and fewer than `most` are waiting."""
    now = time.time()
    rows = await db.read(
        "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM pairing_requests WHERE account = ? AND expires_at > ?)"
        f" AND (SELECT count(*) FROM pairing_requests WHERE {_PENDING}) < ?",
        *(account, now, now, most),
    )
    return bool(rows)


def request(account: str, code: str, chat: Chat, lasts: float, **about: str | None) -> Statement:
    now = time.time()
    times = {"requested_at": now, "expires_at": now + lasts}
    return upsert(
        "pairing_requests", "account", account=account, code=code, chat=chat.key, state="pending", **times, **about
    )


async def pending(db: Database) -> list[Row]:
    return await db.read(f"SELECT * FROM pairing_requests WHERE {_PENDING} ORDER BY requested_at", time.time())


async def approve(db: Database, code: str) -> str | None:
    now = time.time()
    grant = Statement(
        "INSERT INTO accounts (account, person, name, role) SELECT account, person, name, 'member'"
        f" FROM pairing_requests WHERE code = ? AND {_PENDING}"
        " ON CONFLICT (account) DO UPDATE SET role = COALESCE(accounts.role, excluded.role)",
        (code, now),
    )
    _, rows = await db.write(grant, _decide(code, "approved", now))
    return rows[0]["account"] if rows else None


async def reject(db: Database, code: str) -> bool:
    return bool((await db.write(_decide(code, "rejected", time.time())))[0])


def _decide(code: str, state: str, now: float) -> Statement:
    return Statement(
        f"UPDATE pairing_requests SET state = ? WHERE code = ? AND {_PENDING} RETURNING account", (state, code, now)
    )


async def approved(db: Database) -> list[Row]:
    return await db.read("SELECT * FROM pairing_requests WHERE state = 'approved'")


def close_request(account: str) -> Statement:
    return Statement("DELETE FROM pairing_requests WHERE account = ?", (account,))


async def has_admin(db: Database) -> bool:
    return bool(await db.read("SELECT 1 FROM accounts WHERE role = 'admin' LIMIT 1"))


def offer_claim(digest: str, expires_at: float) -> Statement:
    return insert("claim_codes", digest=digest, expires_at=expires_at)


async def claim_is_live(db: Database, digest: str) -> bool:
    return bool(await db.read("SELECT 1 FROM claim_codes WHERE digest = ? AND expires_at > ?", digest, time.time()))


async def spend_claim(db: Database, digest: str) -> bool:
    spend = Statement("DELETE FROM claim_codes WHERE digest = ? AND expires_at > ? RETURNING 1", (digest, time.time()))
    return bool((await db.write(spend))[0])


def make_admin(account: str, person: str, name: str) -> list[Statement]:
    return [
        upsert("accounts", "account", account=account, person=person, name=name, role=Role.ADMIN),
        close_request(account),
        Statement("DELETE FROM claim_codes"),
    ]


def drop_expired() -> list[Statement]:
    now = (time.time(),)
    return [
        Statement("DELETE FROM pairing_requests WHERE state <> 'approved' AND expires_at < ?", now),
        Statement("DELETE FROM claim_codes WHERE expires_at < ?", now),
    ]
