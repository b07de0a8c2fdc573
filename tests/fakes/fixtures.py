"""Runs a test once on each loopback platform."""

import importlib

import pytest

PLATFORMS = ("telegram", "discord", "slack")


def only(*names):
    """Narrows the `platform` fixture for one test, or for a module through `pytestmark`."""
    return pytest.mark.parametrize("platform", names, indirect=True)


@pytest.fixture(params=PLATFORMS)
async def platform(request):
    # Imported late, so that a run on one platform does not load the other SDKs.
    module = importlib.import_module(f"tests.fakes.{request.param}")
    async with getattr(module, f"Fake{request.param.title()}")() as fake:
        yield fake
