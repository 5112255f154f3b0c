"""The dashboard's routes, and the middleware that authenticates requests to them.

A route that reads needs no daemon. A route that changes something calls one of its operations.
"""

import asyncio
import hmac
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skfiy.companion.dashboard.views import PAGES, PageRenderer
from skfiy.core.policy_changes import show_hosts
from skfiy.core.text import Reply
from skfiy.evidence.reports.html import STYLE
from skfiy.evidence.snapshots import read_snapshot
from skfiy.host.connection import CallResult, DaemonConnection
from skfiy.host.home import Home
from skfiy.host.starter import daemon_gone_fault
from skfiy.model.activity import RuntimeSnapshot, SnapshotState
from skfiy.model.caller import Caller
from skfiy.model.dashboard import DASHBOARD_TITLE, ENTRY_ROUTE, POLICY_ROUTE
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Refused, SkfiyError

T = TypeVar("T")

JSON = "application/json"
MAX_BODY_BYTES = 16 * 1024
POLL_SECONDS = 0.1
DAEMON_SECONDS = 30
STATUS_OF_EXIT_CODE = {0: 200, 2: 400, 3: 409}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Server": DASHBOARD_TITLE,
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC_PATHS = re.compile("|".join([*PAGES, r"/runs/[^/]+", r"/static/[\w.]+"]))
"""These paths serve no data, so they need no token."""
_STORE_TOKEN_PAGE = '<!doctype html><script src="/static/enter.js" data-token="{}"></script>'


class HostRuleBody(Data, forbid_unknown_fields=True):
    """The body of a request that changes the host policy."""

    action: Literal["allow", "ask", "block", "reset"]
    host: str | None = None


class ApprovalBody(Data, forbid_unknown_fields=True):
    """The body of a request that approves or denies a pending approval."""

    approval_id: str
    approve: bool


def create_app(home: Home, caller: Caller) -> Starlette:
    """Builds the routes. They must be served behind `AuthMiddleware`."""
    renderer = PageRenderer(home, caller)

    async def page(request: Request) -> Response:
        return HTMLResponse(renderer.shell(request.url.path))

    async def panel(request: Request) -> Response:
        return HTMLResponse(await renderer.panel(request.path_params["name"], request.query_params))

    routes = [
        *(Route(path, page) for path in (*PAGES, "/runs/{id}")),
        Route("/static/report.css", lambda _: FileResponse(STYLE)),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/panels/{name}", panel),
        Route("/healthz", lambda _: _json_response({"ok": True})),
        Route("/snapshot.json", lambda _: _json_response(_snapshot_data(*read_snapshot(home)))),
        Route(
            "/events", lambda _: StreamingResponse(_events(home), media_type="text/event-stream")
        ),
        Route(POLICY_ROUTE, lambda _: _json_response(show_hosts(home, caller))),
        Route(POLICY_ROUTE, _change_policy, methods=["POST"]),
        Route("/api/approvals", _decide, methods=["POST"]),
        Route("/api/stop", _stop, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={SkfiyError: _handle_error})


class AuthMiddleware:
    """Refuses a wrong host or a foreign origin, and requires the token for all data.

    The token is a header and not a cookie, since a browser sends cookies to all ports of 127.0.0.1.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        await self._handler_for(scope)(scope, receive, send_with_headers)

    def _handler_for(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host")
        # A name that was rebound to 127.0.0.1 would pass the check of the origin.
        if host not in self._hosts:
            return _refusal("wrong_host", "The Host header does not name this server.", 403)
        origin = headers.get("origin", f"http://{host}")
        # The entry file has no origin, and sends its token in the body.
        if (scope["method"], scope["path"], origin) == ("POST", ENTRY_ROUTE, "null"):
            return self._sign_in
        if origin != f"http://{host}":
            return _refusal("wrong_origin", "Requests from other sites are not allowed.", 403)
        authorization = headers.get("authorization", "").encode("latin-1")
        has_token = hmac.compare_digest(authorization, f"Bearer {self._token}".encode())
        if has_token or _PUBLIC_PATHS.fullmatch(scope["path"]):
            return self._app
        return _token_required()

    async def _sign_in(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers the right token with a page that keeps it in the browser's local storage."""
        expected = f"token={self._token}".encode()
        body = await _read_body(Request(scope, receive), len(expected))
        response = _token_required()
        if hmac.compare_digest(body, expected):
            response = HTMLResponse(_STORE_TOKEN_PAGE.format(self._token))
        await response(scope, receive, send)


def _snapshot_data(snapshot: RuntimeSnapshot, state: SnapshotState) -> dict[str, object]:
    return {**msgspec.to_builtins(snapshot), "runtimeSnapshot": state}


async def _events(home: Home) -> AsyncIterator[str]:
    """Yields a server-sent event with the snapshot at once, and again after each change."""
    last_sent = None
    while True:
        snapshot, state = read_snapshot(home)
        if (snapshot, state.state) != last_sent:
            last_sent = snapshot, state.state
            yield f"event: snapshot\ndata: {Reply(_snapshot_data(snapshot, state)).json()}\n\n"
        await asyncio.sleep(POLL_SECONDS)


async def _change_policy(request: Request) -> Response:
    body = await _parse_body(request, HostRuleBody)
    if body.action == "reset":
        return await _forward(
            lambda daemon: daemon.call("chrome policy reset", {"host": body.host})
        )
    rule = {"decision": body.action, "host": body.host and body.host.strip()}
    return await _forward(lambda daemon: daemon.call("chrome policy set", rule))


async def _decide(request: Request) -> Response:
    body = await _parse_body(request, ApprovalBody)
    return await _forward(lambda daemon: daemon.decide(body.approval_id, body.approve))


async def _stop(_request: Request) -> Response:
    return await _forward(lambda daemon: daemon.call("stop", {}))


async def _forward(call: Callable[[DaemonConnection], Awaitable[CallResult]]) -> Response:
    """Calls the daemon over a new connection, since a lasting one would keep it from exiting."""
    daemon = DaemonConnection("dashboard")
    try:
        result = await asyncio.wait_for(call(daemon), DAEMON_SECONDS)
    except TimeoutError:
        raise daemon_gone_fault() from None
    finally:
        await daemon.close()
    return Response(result.json, _http_status(result.exit_code), media_type=JSON)


async def _read_body(request: Request, limit: int) -> bytes:
    """Reads a request's body, but stops as soon as it is longer than the limit."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            break
    return body


async def _parse_body(request: Request, body_type: type[T]) -> T:
    body = await _read_body(request, MAX_BODY_BYTES)
    if len(body) > MAX_BODY_BYTES:
        raise BadInput("usage", f"The body has over {MAX_BODY_BYTES} bytes.", "Send one change.")
    try:
        return msgspec.json.decode(body, type=body_type)
    except (ValueError, RecursionError) as error:
        raise BadInput("usage", f"{error}.", "Send the JSON that the manual shows.") from error


def _http_status(exit_code: int) -> int:
    return STATUS_OF_EXIT_CODE.get(exit_code, 503)


def _json_response(answer: object, status: int = 200) -> Response:
    return Response(Reply(answer).json(), status, media_type=JSON)


def _handle_error(_request: Request, error: Exception) -> Response:
    assert isinstance(error, SkfiyError)
    return _json_response(error, _http_status(error.exit_code))


def _refusal(code: str, message: str, status: int) -> Response:
    return _json_response(Refused(code, message, "Open it with `skfiy dashboard`."), status)


def _token_required() -> Response:
    response = _refusal("token_required", "This request needs the dashboard's token.", 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
