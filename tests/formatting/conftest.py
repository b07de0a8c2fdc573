import pytest

from tests.formatting.readers import PLATFORMS


@pytest.fixture(params=PLATFORMS)
def platform(request):
    return PLATFORMS[request.param]


@pytest.fixture(autouse=True)
def fallback_hides_no_failure(caplog):
    yield
    for record in caplog.get_records("call"):
        if record.name == "channels.bubbles":
            raise record.exc_info[1]
