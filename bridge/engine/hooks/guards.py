"""A hook that fails costs its own call, and not the turn."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from bridge.storage.database import Database, Query, together

log = logging.getLogger(__name__)

T = TypeVar("T")


@contextlib.contextmanager
def guarded(hook: object) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("The hook %s.%s failed", getattr(hook, "__module__", ""), getattr(hook, "__qualname__", hook))


def each(hooks: Sequence[Callable[..., T]], *arguments: Any) -> list[T]:
    results = []
    for hook in hooks:
        with guarded(hook):
            results.append(hook(*arguments))
    return results


async def ask_each(db: Database, queries: Sequence[Query[Any]]) -> list[Any]:
    """In one trip if all goes well. The result of one that fails is None."""
    with contextlib.suppress(Exception):
        return await db.ask(together(queries))
    results: list[Any] = [None] * len(queries)
    for index, query in enumerate(queries):
        with guarded(getattr(query, "result", query)):
            results[index] = await db.ask(query)
    return results
