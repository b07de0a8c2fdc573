from chatbridge_testkit.fixtures import channel, host  # noqa: F401
from tests.fakes.fixtures import platform  # noqa: F401
