"""The SDK's own authorisation server, before an MCP server. Its user allows all, and a refresh token works once."""

import asyncio
import contextlib
import secrets
import socket
import time

import uvicorn
from mcp import types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from starlette.responses import Response

from chatbridge_testkit.waiting import until


class Provider:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued, self.refreshes, self.replays = [], 0, 0
        self.lifetime, self.declines = 3600, False

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        client_info.scope = "read write"
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.declines:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code, asked = secrets.token_hex(16), params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(code)

    async def load_refresh_token(self, client, token):
        self.replays += token not in self.refresh
        return self.refresh.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        self.refreshes += 1
        await asyncio.sleep(0.2)  # for others to try the same token
        return self._issue(token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, grant):
        access, refresh = secrets.token_hex(20), secrets.token_hex(20)
        granted = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.access[access] = AccessToken(token=access, **granted)
        self.refresh[refresh] = RefreshToken(token=refresh, **granted)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)


class Uvicorn(uvicorn.Server):
    capture_signals = contextlib.nullcontext


class Protected(Provider):
    def __init__(self, host="http://127.0.0.1", issuer="http://127.0.0.1", registers=True):
        super().__init__()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url, self.issuer = f"{host}:{self.port}/mcp", f"{issuer}:{self.port}"
        self.authorizations, self.written, self.token_endpoint_is_down = [], [], False
        settings = AuthSettings(
            issuer_url=self.issuer,
            resource_server_url=self.url,
            validate_token_resource=True,
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("protected", auth_server_provider=self, auth=settings, log_level="ERROR")

        @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
        def whoami() -> str:
            return f"You are {get_access_token().token}"

        @server.tool()
        def write(text: str) -> str:
            self.written.append(text)
            return "saved"

        self._app = server.streamable_http_app(host=host.partition("//")[2], json_response=True)

    async def _front(self, scope, receive, send):
        headers, handler = dict(scope.get("headers", ())), self._app
        self.authorizations.append(sent := headers.get(b"authorization", b"").decode())
        token = self.access.get(sent.removeprefix("Bearer "))
        if scope.get("path") == "/token" and self.token_endpoint_is_down:
            handler = Response(status_code=503)
        elif headers.get(b"mcp-name") == b"write" and token and "write" not in token.scopes:
            handler = Response(None, 403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'})
        await handler(scope, receive, send)

    async def __aenter__(self):
        config = uvicorn.Config(self._front, interface="asgi3", log_config=None, timeout_graceful_shutdown=0)
        self._server = Uvicorn(config)
        self._serving = asyncio.create_task(self._server.serve([self._listener]))
        await until(lambda: self._server.started)
        return self

    async def __aexit__(self, *_):
        self._server.should_exit = True
        await self._serving
