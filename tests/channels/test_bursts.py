import asyncio
from collections import Counter

from channels.bursts import AT_ONCE, Burst


async def test_frames_that_are_all_there_go_on_in_batches_with_other_work_between():
    burst, rounds, taken = Burst(), 0, Counter()

    async def receive():
        for _ in range(3 * AT_ONCE):
            taken[rounds] += 1
            await burst.take()

    receiving = asyncio.create_task(receive())
    while not receiving.done():
        rounds += 1
        await asyncio.sleep(0)
    assert list(taken.values()) == [AT_ONCE] * 3
