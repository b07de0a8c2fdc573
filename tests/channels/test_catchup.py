import asyncio
import time

from channels.catchup import SWEEP_BURST, CatchUp
from channels.messages import Chat, Incoming, Sender
from tests.waiting import until


async def test_a_long_sweep_is_paced_but_a_chat_in_which_someone_writes_is_not():
    chats, read, accepted = [Chat("any", str(number)) for number in range(SWEEP_BURST + 10)], [], []

    class Inbox:
        async def cursors(self, _):
            return chats

        async def cursor(self, _):
            return "1"

        async def accept(self, event):
            accepted.append(event.id)

    async def history(chat, _):
        read.append(chat)
        if chat == chats[SWEEP_BURST]:
            yield Incoming(chat, "missed", Sender("1"), "", time.time())

    catch_up = CatchUp(Inbox(), history, chats_a_second=0.001)
    catch_up.reconnected()
    await until(lambda: len(read) >= SWEEP_BURST)
    await asyncio.sleep(0.05)
    assert read == chats[:SWEEP_BURST]
    await catch_up.accept(Incoming(chats[SWEEP_BURST], "live", Sender("1"), "", time.time()))
    catch_up.close()
    assert accepted == ["missed", "live"]
