import pytest

from tests.upgrade.stage import open_stage


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.param


@pytest.fixture
def postgres_url(request, database):
    return request.getfixturevalue("postgres").new_database() if database == "postgres" else None


@pytest.fixture
async def stage(tmp_path, postgres_url):
    """Its database is empty, and its bot is not yet started."""
    async with open_stage(tmp_path, postgres_url) as stage:
        yield stage
