import pytest

from tests.channels.host import RecordingHost, listening
from tests.fakes.fixtures import platform  # noqa: F401


@pytest.fixture
def host():
    return RecordingHost()


@pytest.fixture
async def channel(platform, host):  # noqa: F811
    async with listening(platform, host) as channel:
        yield channel
