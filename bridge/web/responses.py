"""What every handler answers with."""

from typing import Any

from aiohttp import web
from pydantic_core import to_json

from bridge.storage.database import Database, Row

LARGEST_BODY = 2 << 20


class Problem(Exception):
    """Becomes a response of the form {"error": text}."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def json_response(content: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(content), status=status, content_type="application/json")


def picked(row: Row, columns: str) -> dict[str, Any]:
    return {column: row[column] for column in columns.split()}


def number(request: web.Request, name: str, default: int, most: int) -> int:
    text = request.query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 1 <= int(text) <= most):
        raise Problem(400, f"{name}: expected a whole number from 1 to {most}")
    return int(text)


def require_writable(db: Database) -> None:
    if db.trouble:
        raise Problem(503, f"Nothing was stored, since the database cannot be written: {db.trouble}")
