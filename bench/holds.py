"""The longest time for which one input holds the event loop, and so every other chat."""

import asyncio
import contextlib
import itertools

from bench.figures import show
from bench.stage import PLATFORMS, Stage, staged
from bench.texts import MARKUP, PATHOLOGICAL, PLAIN, repeated
from chatbridge_testkit.model import says
from chatbridge_testkit.platform import File
from tests.fakes.telegram import FakeTelegram
from tests.fakes.telegram_api import BOT
from tests.media.samples import pdf, png

TARGET = 50
PEOPLE = itertools.count(1)


@contextlib.asynccontextmanager
async def watched(*platforms, **tables):
    async with staged(*platforms) as stage:
        await stage.launch("holds", stage.folder / "holds", **tables)
        await stage.ask(next(PEOPLE))
        yield stage


async def longest_hold(stage, act, *arguments, runs=3):
    """The machine's other work can only add to a hold, so a long one is measured three times and the least is kept."""
    file, holds = stage.folder / "holds", []
    while len(holds) < runs and min(holds, default=TARGET) > TARGET / 2:
        file.write_text("")
        await act(stage, *arguments)
        await asyncio.sleep(0.02)
        holds.append(longest_in(file))
    return min(holds)


def longest_in(file):
    return max(map(float, file.read_text().split()))


async def _reply(stage, text):
    """In pieces of 200 characters, with a stop after 20,000 that is long enough for a preview."""
    pieces = [text[start : start + 200] for start in range(0, len(text), 200)]
    stage.model.will(says(*pieces[:100], previewed := asyncio.Event(), *pieces[100:]))
    asyncio.get_running_loop().call_later(0.3, previewed.set)
    events = stage.rows("SELECT count(*) FROM inbox WHERE kind = 'message'")[0][0]
    await stage.platform.say(stage.platform.dm(next(PEOPLE)), "Write at length")
    await stage.settled(events + 1)
    assert stage.endings()[-1] == "answered"


async def replies():
    """Huge replies, streamed with previews. Up to 30,000 characters go as bubbles, and more as a file."""
    for platform in PLATFORMS:
        async with watched(platform) as stage:
            for kind, units in (("plain", [PLAIN]), ("dense markup", [MARKUP]), ("pathological", PATHOLOGICAL)):
                holds = {}
                for unit, size in itertools.product(units, (9000, 25_000, 400_000)):
                    holds[unit, size] = await longest_hold(stage, _reply, f"See:\n{repeated(unit, size)}")
                unit, size = worst = max(holds, key=holds.get)
                show(f"{platform.name}: {kind} (worst: {size:,} of {unit[:8]!r})", holds[worst], "ms", TARGET)
            longest = await longest_hold(stage, _reply, repeated(MARKUP, 2_000_000))
            show(f"{platform.name}: the longest reply allowed, 2 million characters", longest, "ms", TARGET)


async def _attach(stage, files, sign):
    await stage.ask(next(PEOPLE), files=files)
    assert sign in str(stage.model.requests[-1]["messages"][-1]["content"])


async def _nested(stage):
    answered = stage.last_word_in(chat := stage.platform.dm(next(PEOPLE)))
    inner = stage.platform.store(chat, BOT, text="inner")
    for _ in range(200):
        inner = inner | {"reply_to_message": inner}
    stage.platform.write(chat, text="outer", reply_to_message=inner)
    await asyncio.wait_for(answered, 60)


async def inputs():
    """Large things that people send, on Telegram. context_tokens is a million."""
    async with watched(FakeTelegram, model={"context_tokens": 1_000_000}) as stage:
        document = File("book.pdf", "application/pdf", pdf(*[PLAIN * 4] * 500))
        show("a PDF of 500 pages", await longest_hold(stage, _attach, [document], "ordinary"), "ms", TARGET)
        picture = File("big.png", "image/png", png(2575), "image")
        show("a picture of 20 MB", await longest_hold(stage, _attach, [picture], "image_url"), "ms", TARGET)
        pair = await longest_hold(stage, _attach, [picture] * 2, "image_url")
        show("two such pictures", pair, "ms", TARGET)
        show("an update nested 200 deep", await longest_hold(stage, _nested), "ms", TARGET)
        await stage.ask(first := next(PEOPLE), "Go on")
        for tokens in (50_000, 700_000):
            stage.copy_history(stage.platform.dm(first), stage.platform.dm(person := next(PEOPLE)), tokens // 92)
            hold = await longest_hold(stage, Stage.ask, person)
            messages = len(stage.model.requests[-1]["messages"])
            show(f"a context of {tokens:,} tokens, in {messages:,} messages", hold, "ms", TARGET)


ALL = (replies, inputs)
