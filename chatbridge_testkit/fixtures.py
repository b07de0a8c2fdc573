"""Import those that you need, and those that they need, into a test module or a conftest.py."""

from collections.abc import AsyncIterator
from pathlib import Path

import pytest

from channels.contract import Channel
from chatbridge_testkit.bot import LocalBot
from chatbridge_testkit.host import RecordingHost, listening
from chatbridge_testkit.model import FakeModel
from chatbridge_testkit.platform import FakePlatform


@pytest.fixture
async def model() -> AsyncIterator[FakeModel]:
    async with FakeModel() as fake:
        yield fake
    assert fake.refused == []


@pytest.fixture
async def bot(tmp_path: Path, model: FakeModel) -> AsyncIterator[LocalBot]:
    """Not yet started."""
    bot = LocalBot(tmp_path, model)
    yield bot
    await bot.stop()


@pytest.fixture
def host() -> RecordingHost:
    return RecordingHost()


@pytest.fixture
async def channel(platform: FakePlatform, host: RecordingHost) -> AsyncIterator[Channel]:
    async with listening(platform, host) as channel:
        yield channel
