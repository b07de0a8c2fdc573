"""A proxy's address, as people write it."""

from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote, urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks4": 1080}
# The proxy always resolves the names, so these differ in nothing. Desktops export SOCKS 5 as socks://.
SYNONYMS = {"socks": "socks5", "socks5h": "socks5", "socks4a": "socks4"}
EXPECTED = "expected http://HOST:PORT or socks5://HOST:PORT, with USER:PASSWORD@ before the host if it needs them"


@dataclass(frozen=True, slots=True)
class Proxy:
    """As text, it has neither user nor password."""

    scheme: str
    host: str
    port: int
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises a `ValueError` that does not repeat the text."""
        scheme, rest = text.strip().split("://", 1) if "://" in text else ("http", text.strip())
        scheme = SYNONYMS.get(scheme.lower(), scheme.lower())
        login, _, address = rest.rpartition("@")  # by hand, since a pasted password may hold / ? # or @
        user, _, password = login.partition(":")
        try:
            parts = urlsplit(f"//{address}")
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ValueError(EXPECTED) from None
        is_bare = address.rstrip("/") == parts.netloc and " " not in address and rest.isprintable()
        if scheme not in DEFAULT_PORTS or not host or port == 0 or not is_bare:
            raise ValueError(EXPECTED)
        if scheme.startswith("socks") and not unquote(login).isascii():
            raise ValueError("expected a SOCKS user and password in ASCII")
        return cls(scheme, host, port or DEFAULT_PORTS[scheme], unquote(user), unquote(password))

    def __str__(self) -> str:
        return f"{self.scheme}://{self._address}"

    @property
    def is_socks(self) -> bool:
        return self.scheme.startswith("socks")

    @property
    def url_with_login(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self._has_login else ""
        return f"{self.scheme}://{login}{self._address}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": f"Basic {self._basic}"} if self._has_login else {}

    def secrets(self) -> list[str]:
        return [self.password, quote(self.password, safe=""), self._basic] if self.password else []

    @property
    def _has_login(self) -> bool:
        return bool(self.user or self.password)

    @property
    def _basic(self) -> str:
        return b64encode(f"{self.user}:{self.password}".encode()).decode()

    @property
    def _address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
