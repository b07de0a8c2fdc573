import asyncio
import time

import pytest

from bridge.storage.chats import BOOKMARKS_A_PAGE
from channels.catchup import SWEEP_BURST, CatchUp
from channels.errors import RetryLater
from channels.messages import Chat, Incoming, Sender
from tests.channels.host import RecordingHost
from tests.waiting import until

FOUND = Chat("any", "found")


class Inbox(RecordingHost):
    """Its chats are listed the most recent first."""

    def __init__(self, count):
        super().__init__()
        self.connected("bot")
        self.chats, self.pages = [Chat("any", str(number)) for number in range(count)], 0
        self.stored_cursors = dict.fromkeys(reversed(self.chats), "1")

    async def bookmarks(self, *arguments):
        self.pages += 1
        return await super().bookmarks(*arguments)

    async def discover(self):
        return [FOUND]

    async def cursor(self, _):
        return "1"


def message(chat, text):
    return Incoming(chat, text, Sender("1"), text, time.time())


async def test_a_long_sweep_is_paced_but_a_chat_in_which_someone_writes_is_not():
    inbox, read = Inbox(BOOKMARKS_A_PAGE * 3), []

    async def history(chat, _):
        read.append(chat)
        if chat == inbox.chats[SWEEP_BURST]:
            yield message(chat, "missed")

    catch_up = CatchUp(inbox, history, chats_a_second=0.001)
    catch_up.reconnected()
    await until(lambda: len(read) >= SWEEP_BURST)
    await asyncio.sleep(0.05)
    assert (read, inbox.pages) == (inbox.chats[:SWEEP_BURST], 1)
    await catch_up.accept(message(inbox.chats[SWEEP_BURST], "live"))
    catch_up.close()
    assert inbox.texts == ["missed", "live"]


@pytest.mark.parametrize("fault", [RetryLater("busy", 600), RuntimeError("broken")], ids=["stuck", "broken"])
async def test_the_sweep_reaches_every_page_past_a_bad_chat_and_reads_discovered_chats_early(fault):
    inbox, read = Inbox(BOOKMARKS_A_PAGE * 2 + 5), []

    async def history(chat, _):
        read.append(chat)
        if chat == inbox.chats[0]:
            raise fault
        yield message(chat, "missed")

    catch_up = CatchUp(inbox, history)
    catch_up.reconnected()
    await until(lambda: len(inbox.events) == len(inbox.chats))
    catch_up.close()
    assert read == [*inbox.chats[:BOOKMARKS_A_PAGE], FOUND, *inbox.chats[BOOKMARKS_A_PAGE:]]
