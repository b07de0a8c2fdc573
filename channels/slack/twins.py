"""A mention comes as both `message` and `app_mention`, in either order, and only the first is sure to be whole."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from weakref import WeakValueDictionary

from channels.errors import SendError
from channels.slack.api import Api, Json

PATIENCE = 0.5  # then history is asked too
LONGEST_WAIT = 2.5
REMEMBERED = 500


class Twins:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._arrived: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._expected: WeakValueDictionary[tuple[str, str], asyncio.Future[Json]] = WeakValueDictionary()

    def arrived(self, message: Json) -> None:
        self._arrived[_key(message)] = None
        if len(self._arrived) > REMEMBERED:
            self._arrived.popitem(last=False)
        if (twin := self._expected.get(_key(message))) and not twin.done():
            twin.set_result(message)

    def expect(self, mention: Json) -> asyncio.Future[Json] | None:
        """None if the message came first."""
        if _key(mention) in self._arrived:
            return None
        return self._expected.setdefault(_key(mention), asyncio.get_running_loop().create_future())

    async def whole(self, mention: Json, twin: asyncio.Future[Json]) -> Json:
        """The message from its own event or from history, whichever has it first. Else the mention as it is."""
        fetch = asyncio.create_task(self._fetch(mention, twin))
        try:
            await asyncio.wait([twin], timeout=LONGEST_WAIT)
        finally:
            fetch.cancel()
        return twin.result() if twin.done() else mention

    async def _fetch(self, mention: Json, twin: asyncio.Future[Json]) -> None:
        await asyncio.sleep(PATIENCE)
        with suppress(SendError):
            message = await self._api.message(*_key(mention), mention.get("thread_ts"))
            if message and not twin.done():
                twin.set_result(message)


def _key(event: Json) -> tuple[str, str]:
    return event["channel"], event["ts"]
