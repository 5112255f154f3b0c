"""What every request has to pass: the right host, no foreign origin, and for data the token.

The token is a header and no cookie, since a browser sends a cookie to every port of 127.0.0.1.
"""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skfiy.companion.dashboard.views import PAGES
from skfiy.core.text import Reply
from skfiy.model.dashboard import DASHBOARD_TITLE, ENTRY_ROUTE
from skfiy.model.errors import Refused, SkfiyError

HEADERS = {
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
_WITHOUT_DATA = re.compile("|".join([*PAGES, r"/runs/[^/]+", r"/static/[\w.]+"]))
_ENTERING = '<!doctype html><script src="/static/enter.js" data-token="{}"></script>'
_OPEN_IT = "Open it with `skfiy dashboard`."


class Door:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token, self._authorization = app, token, f"Bearer {token}".encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._own_answer(scope) or self._app)(scope, receive, send_guarded)

    def _own_answer(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        # A name that an outsider has pointed at 127.0.0.1 would count as the same origin.
        if (host := headers.get("host")) not in self._hosts:
            return failure(Refused("wrong_host", "That is not this server's name.", _OPEN_IT), 403)
        origin = headers.get("origin", f"http://{host}")
        # The entry file has no origin. Its token is in the body.
        if (scope["method"], scope["path"], origin) == ("POST", ENTRY_ROUTE, "null"):
            return self._enter
        if origin != f"http://{host}":
            return failure(Refused("wrong_origin", "Another site may not ask.", _OPEN_IT), 403)
        given = headers.get("authorization", "").encode("latin-1")
        if _WITHOUT_DATA.fullmatch(scope["path"]) or hmac.compare_digest(
            given, self._authorization
        ):
            return None
        return _token_required()

    async def _enter(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Hands the token on to the page's storage, if the entry file has sent the right one."""
        wanted, body = f"token={self._token}".encode(), b""
        async for chunk in Request(scope, receive).stream():
            if len(body := body + chunk) > len(wanted):
                break
        is_right = hmac.compare_digest(body, wanted)
        answer = HTMLResponse(_ENTERING.format(self._token)) if is_right else _token_required()
        await answer(scope, receive, send)


def _token_required() -> Response:
    refusal = failure(Refused("token_required", "This needs the token.", _OPEN_IT), 401)
    refusal.headers["WWW-Authenticate"] = "Bearer"
    return refusal


def failure(error: SkfiyError, status: int) -> Response:
    return Response(Reply(error).json(), status, media_type="application/json")
