import asyncio
import gc

from bridge.app import garbage
from chatbridge_testkit.waiting import until


async def test_a_full_collection_waits_until_the_crowd_has_gone(monkeypatch):
    monkeypatch.setattr(garbage, "LOOK_SECONDS", 0)
    monkeypatch.setattr(garbage, "WANTED_AFTER", -1)
    collections, thresholds, gone = [], gc.get_threshold(), asyncio.Event()
    monkeypatch.setattr(gc, "collect", lambda: collections.append(gone.is_set()))
    crowd = [asyncio.create_task(gone.wait()) for _ in range(garbage.QUIET_TASKS)]
    job = asyncio.create_task(garbage.collect_when_quiet())
    await asyncio.sleep(0.02)
    gone.set()
    await asyncio.gather(*crowd)
    await until(lambda: collections)
    job.cancel()
    gc.set_threshold(*thresholds)
    assert all(collections)
