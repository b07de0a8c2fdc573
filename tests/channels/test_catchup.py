import asyncio
import time

import pytest

from bridge.storage.chats import BOOKMARKS_A_PAGE
from channels import catchup
from channels.catchup import SWEEP_BURST, CatchUp
from channels.errors import RetryLater
from channels.messages import Chat, Incoming, Sender
from chatbridge_testkit.host import RecordingHost
from chatbridge_testkit.waiting import until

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


def numbered(chat, number):
    return Incoming(chat, str(number), Sender("1"), str(number), time.time(), cursor=str(number))


@pytest.mark.parametrize("fault", [RetryLater("busy", 0.001), RuntimeError("broken"), None], ids=str)
async def test_progress_survives_errors_and_reconnections_though_the_host_stores_no_cursor(fault):
    inbox, starts = Inbox(1), []

    async def history(chat, cursor):
        if chat == FOUND:
            return
        starts.append(int(cursor))
        if int(cursor) < 5:
            yield numbered(chat, 2) if cursor == "1" else "5"
            if fault:
                raise fault
            catch_up.reconnected()
            await asyncio.Event().wait()

    catch_up = CatchUp(inbox, history)
    catch_up.reconnected()
    await until(lambda: catch_up.is_current(inbox.chats[0]))
    catch_up.close()
    assert starts == [1, 2, 5]


async def test_live_events_overtake_a_slow_gap_but_their_cursors_do_not(monkeypatch):
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 0.01)
    inbox, more = Inbox(1), asyncio.Event()
    (chat,) = inbox.chats

    async def history(read, _):
        if read == chat:
            yield numbered(chat, 2)
            await more.wait()
            yield numbered(chat, 3)

    catch_up = CatchUp(inbox, history)
    catch_up.reconnected()
    await inbox.event(id="2")
    await catch_up.accept(numbered(chat, 7))
    monkeypatch.setattr(catchup, "LONGEST_HOLD", 600)  # only the first one waits
    await catch_up.accept(numbered(chat, 8))
    more.set()
    await until(lambda: catch_up.is_current(chat))
    await catch_up.accept(numbered(chat, 9))
    catch_up.close()
    assert [event.id + event.cursor for event in inbox.events] == ["22", "72", "82", "33", "99"]


async def test_stuck_chats_do_not_hold_up_the_sweep(monkeypatch):
    monkeypatch.setattr(catchup, "SWEEP_PATIENCE", 0.01)
    inbox = Inbox(catchup.SWEEP_WORKERS * 2)

    async def history(chat, _):
        if chat != FOUND:
            raise RetryLater("busy", 600)
        yield message(chat, "missed")

    catch_up = CatchUp(inbox, history)
    catch_up.reconnected()
    assert (await inbox.event(text="missed")).chat == FOUND
    catch_up.close()
