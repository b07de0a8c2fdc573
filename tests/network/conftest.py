import os
import socket
from pathlib import Path
from unittest.mock import patch

import pytest

from bridge.common import secrets
from channels import network
from tests.admin.conftest import platform  # noqa: F401
from tests.admin.running import command  # noqa: F401
from tests.fakes.proxy import FakeProxy, disguised
from tests.network.certificates import PrivateCa
from tests.network.no_dns.sitecustomize import loopback_only


@pytest.fixture(autouse=True)
def no_dns_and_no_route(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only(socket.getaddrinfo))
    monkeypatch.setattr(network, "_routes", network.Routes())
    monkeypatch.setattr(secrets, "_known", ())
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().endswith("_PROXY") and not name.startswith(("CHATBRIDGE_", "SSL_CERT_"))
    }
    paths = filter(None, [str(Path(__file__).with_name("no_dns")), kept.get("PYTHONPATH")])
    with patch.dict(os.environ, kept | {"PYTHONPATH": os.pathsep.join(paths)}, clear=True):
        yield


@pytest.fixture
async def proxy():
    async with FakeProxy() as fake:
        yield fake


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    return PrivateCa(tmp_path_factory.mktemp("ca"))


@pytest.fixture
def hide(bot, platform, model):  # noqa: F811
    def hide(scheme="http"):
        """Gives the platform, with its socket and its files, and the model names that only the proxy knows."""
        platform.url = disguised(platform.url, "api.bot.test", scheme)
        model.url = disguised(model.url, "model.bot.test", scheme)
        bot.configure(**{platform.name: platform.settings(), "model": model.settings()})

    return hide
