import os

import pytest

from bridge.common import secrets
from tests.admin import fakes
from tests.admin.model_server import server  # noqa: F401
from tests.admin.running import command  # noqa: F401


@pytest.fixture(autouse=True)
def no_secrets_from_elsewhere(monkeypatch):
    monkeypatch.setattr(secrets, "_known", ())
    for name in [name for name in os.environ if name.startswith("CHATBRIDGE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=fakes.BY_NAME)
async def platform(request):
    async with fakes.BY_NAME[request.param]() as fake:
        yield fake
