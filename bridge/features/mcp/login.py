"""`chatbridge mcp login` and `logout`: the only place where OAuth waits for a person."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import AsyncIterator, Callable, Sequence

from aiohttp import web
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError
from yarl import URL

from bridge.api import AdminError, new_id
from bridge.features.mcp.config import McpServer
from bridge.features.mcp.link import probe
from bridge.features.mcp.oauth import auth_for, for_admin

WAIT_MINUTES = 10
ANY_PORT = "http://127.0.0.1:0/{issuer_hash}/callback"  # the SDK gives each issuer a path of its own
INVITATION = """Open this address in a browser, and allow access:

{url}

If the browser is on another machine, it ends on a page that does not load.
Paste that page's address here, and press Enter."""


async def log_in(name: str, server: McpServer, more_scopes: Sequence[str]) -> None:
    auth, session = auth_for(name, server), new_id()
    addresses: asyncio.Queue[str] = asyncio.Queue()
    wanted = server.oauth.redirect_uri if server.oauth and server.oauth.client_id else ANY_PORT
    try:
        async with _listening(wanted, addresses.put_nowait) as redirect_uri:
            request = await auth.start_authorization(
                session_id=session, redirect_uri=redirect_uri, additional_scopes=more_scopes
            )
            print(INVITATION.format(url=request.url), flush=True)
            _read_pasted(addresses.put_nowait)
            async with asyncio.timeout(WAIT_MINUTES * 60):
                while _state_in(address := await addresses.get()) != request.state:
                    print("That is not where this login ended. Paste the whole address, with its state=.", flush=True)
        await auth.finish_authorization(address, session_id=session)
    except TimeoutError:
        raise AdminError(f"The login was not finished in {WAIT_MINUTES} minutes. Nothing has changed.") from None
    except PreRegistrationRequiredError as error:
        raise AdminError(
            f"{name} does not let clients register themselves. Register one with its provider, and add under"
            f' [mcp.{name}]: oauth = {{ client_id = "...", issuer = "{error.issuer}" }}.'
            " If it takes an API key and not OAuth, put that in headers. See docs/tools.md."
        ) from None
    except OAuthError as error:
        raise AdminError(f"Not logged in to {name}. {for_admin(name, error)}") from None
    except ValueError as error:  # the SDK's check of a scope or a redirect URI
        raise AdminError(f"Not logged in to {name}: {error}") from None
    try:
        listing = await probe(name, server)
    except AdminError as error:
        raise AdminError(f"The login is saved, but {name} did not connect: {error}") from None
    print(f"Logged in to {name}. Tools: {len(listing.tools)}. A running bot needs no restart.")


async def log_out(name: str, server: McpServer) -> None:
    auth = auth_for(name, server)
    try:
        had_tokens = await auth.get_tokens()
        revoked = await auth.delete_tokens()
    except OAuthError as error:
        raise for_admin(name, error) from None
    if revoked:
        print(f"Logged out of {name}. The tokens are deleted and revoked.")
    elif had_tokens:
        print(f"Logged out of {name}. The tokens are deleted, but not revoked: withdraw access at the provider too.")
    else:
        print(f"There is no login to {name}.")


@contextlib.asynccontextmanager
async def _listening(redirect_uri: str, arrive: Callable[[str], None]) -> AsyncIterator[str]:
    """Yields the URI with its real port. One that is not on this machine is left to pasting."""
    url = URL(redirect_uri)
    if url.scheme != "http" or url.host not in ("127.0.0.1", "localhost"):
        yield redirect_uri
        return

    async def receive(request: web.BaseRequest) -> web.Response:
        if "state" not in request.query:
            return web.Response(status=404)
        arrive(f"http://{url.host}:{port}{request.raw_path}")
        return web.Response(text="You can close this page. The terminal says how the login ended.")

    try:
        listener = socket.create_server(("127.0.0.1", url.port or 0))
    except OSError as error:
        raise AdminError(f"Cannot listen for the browser at {redirect_uri}: {error.strerror}") from None
    port = listener.getsockname()[1]
    runner = web.ServerRunner(web.Server(receive, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield redirect_uri.replace(":0/", f":{port}/", 1)
    finally:
        await runner.cleanup()


def _read_pasted(arrive: Callable[[str], None]) -> None:
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Unbuffered, or Python aborts at its exit over the lock that this thread holds on sys.stdin.
        with contextlib.suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as lines:
            for line in lines:
                if address := line.decode(errors="replace").strip().strip("\"'<>"):
                    loop.call_soon_threadsafe(arrive, address if "://" in address[:8] else f"http://{address}")

    threading.Thread(target=read, daemon=True).start()


def _state_in(address: str) -> str | None:
    try:
        return URL(address).query.get("state")
    except ValueError:
        return None
