"""Logins to the web pages. Only their end is stored, so that an admin can log in while the disk is full."""

import hashlib
import secrets
import time

from bridge.config.web import Web
from bridge.storage.database import Database, Statement, insert

TOPIC = "logout"
LASTS = 30 * 24 * 3600
CODE_MINUTES = 10


def new() -> str:
    """It starts with the time when it expires."""
    return f"{int(time.time()) + LASTS}-{secrets.token_hex(12)}"


async def lasts(db: Database, login: str) -> bool:
    return _expiry(login) > time.time() and not await db.read("SELECT 1 FROM logouts WHERE login = ?", login)


async def end(db: Database, login: str) -> None:
    await db.write(_drop_expired("logouts"), insert("logouts", "DO NOTHING", login=login, expires_at=_expiry(login)))
    db.publish(TOPIC, login)


async def issue_code(db: Database) -> str:
    """It stands in for the token, once."""
    code, expires_at = secrets.token_hex(24), time.time() + 60 * CODE_MINUTES
    await db.write(_drop_expired("login_codes"), insert("login_codes", digest=_digest(code), expires_at=expires_at))
    return code


async def spend_code(db: Database, code: str) -> bool:
    live, params = "FROM login_codes WHERE digest = ? AND expires_at > ?", (_digest(code), time.time())
    if not await db.read(f"SELECT 1 {live}", *params):  # a wrong guess costs no write
        return False
    return bool((await db.write(Statement(f"DELETE {live} RETURNING 1", params)))[0])


def address(config: Web, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.host, config.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _expiry(login: str) -> float:
    return float(login.partition("-")[0])


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="surrogatepass")).hexdigest()


def _drop_expired(table: str) -> Statement:
    return Statement(f"DELETE FROM {table} WHERE expires_at < ?", (time.time(),))
