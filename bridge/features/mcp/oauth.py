"""A server's OAuth login. The SDK refreshes the tokens, under a lock that all processes share through their file."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    StoreKey,
    UserAuth,
)

from bridge.api import AdminError, remember_latest
from bridge.features.mcp.config import McpServer, OAuth, filled_in
from bridge.features.mcp.link import LoginNeeded
from bridge.features.mcp.listing import prefix_of
from bridge.features.mcp.routing import AnyHost

CLIENT_NAME = "chatbridge"


def auth_for(name: str, server: McpServer) -> UserAuth:
    """It has no handler, so it raises where a person would be needed. It serves this name and this URL alone."""
    url, oauth = server.url or "", server.oauth or OAuth()
    try:
        client = _configured_client(oauth)
        # A configured client names its issuer, so no other issuer's code can arrive at its redirect URI.
        settings = ServerSettings(client=client, scopes=oauth.scopes, allow_fixed_redirect_uri=bool(client))
    except ValueError as error:
        raise AdminError(f"its oauth table is not valid: {error}") from None
    app = OAuthApp(
        CLIENT_NAME,
        store=TokenFile(server.login_folder / prefix_of(name).rstrip("_")),
        server_settings={url: settings},
        http_client_factory=lambda: httpx2.AsyncClient(transport=AnyHost()),
    )
    return app.auth(url, user_id=CLIENT_NAME, account=name)


def for_admin(name: str, error: OAuthError) -> AdminError:
    """The SDK's messages hold no secret. The server's own description might, and is left out."""
    if isinstance(error, AuthorizationRequiredError):
        challenge = error.challenge
        return LoginNeeded(name, challenge.scopes if challenge and challenge.insufficient_scope else ())
    if error.reason == "new_token_rejected":
        return LoginNeeded(name)
    cause = f" ({error.__cause__})" if isinstance(error.__cause__, httpx2.ConnectError | AdminError) else ""
    return AdminError(f"OAuth failed: {error}{cause}")


def _configured_client(oauth: OAuth) -> RegisteredClient | None:
    if not (oauth.client_id and oauth.issuer):
        return None
    secret = filled_in({"secret": oauth.client_secret})["secret"] if oauth.client_secret else None
    return RegisteredClient(issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret)


class TokenFile(FileOAuthStore):
    """The SDK's private SQLite file, made only by a login. Each token that passes is struck out of logs and chats."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, encryption_key=None)
        self._folder = folder
        self._seen: str | None = None

    async def get(self, key: StoreKey) -> str | None:
        with self._explaining():
            value = await super().get(key) if self._folder.is_dir() else None
        self._hide(key, value)
        return value

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        self._hide(key, value)
        with self._explaining():
            return await super().compare_and_set(key, expected, value, ttl)

    def _hide(self, key: StoreKey, value: str | None) -> None:
        if key.kind != "tokens" or not value or value == self._seen:
            return
        self._seen = value
        with contextlib.suppress(ValueError):  # the SDK deals with a damaged value
            if tokens := StoredTokens.model_validate_json(value).tokens:
                secrets = tokens.access_token, tokens.refresh_token, tokens.client and tokens.client.client_secret
                remember_latest(str(self._folder), [secret for secret in secrets if isinstance(secret, str)])

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            advice = "It must belong to the bot's user. If it is damaged, delete it and log in again"
            raise OAuthUnavailableError(f"the folder {self._folder} cannot be used ({error}). {advice}") from None
