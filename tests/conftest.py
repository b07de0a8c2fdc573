import pytest
from hypothesis import HealthCheck, settings

from tests.bot import Bot
from tests.fakes.fixtures import platform  # noqa: F401
from tests.fakes.model import FakeModel

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
    assert fake.refused == []


@pytest.fixture
async def bot(tmp_path, model, platform):  # noqa: F811
    """Not yet started."""
    bot = Bot(tmp_path, model, platform)
    yield bot
    await bot.stop()
