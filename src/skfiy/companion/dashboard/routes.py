"""The routes. Reading needs no daemon; whatever changes something is one of its operations."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from skfiy.companion.dashboard.door import failure
from skfiy.companion.dashboard.views import PAGES, Views
from skfiy.core.policy_changes import show_hosts
from skfiy.core.text import Reply
from skfiy.evidence.reports.html import STYLE
from skfiy.evidence.snapshots import read_snapshot
from skfiy.host.connection import CallResult, DaemonConnection
from skfiy.host.home import Home
from skfiy.host.starter import daemon_gone
from skfiy.model.activity import RuntimeSnapshot, SnapshotState
from skfiy.model.caller import Caller
from skfiy.model.dashboard import POLICY_ROUTE
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, SkfiyError

T = TypeVar("T")
JSON = "application/json"
MAX_BODY = 16 * 1024
POLL_SECONDS = 0.1
DAEMON_SECONDS = 30
STATUS_OF_EXIT = {0: 200, 2: 400, 3: 409}


class PolicyChange(Data, forbid_unknown_fields=True):
    action: Literal["allow", "ask", "block", "reset"]
    host: str | None = None


class Decision(Data, forbid_unknown_fields=True):
    approval_id: str
    approve: bool


def application(home: Home, caller: Caller) -> Starlette:
    views = Views(home, caller)

    async def page(request: Request) -> Response:
        return HTMLResponse(views.shell(request.url.path))

    async def panel(request: Request) -> Response:
        return HTMLResponse(await views.panel(request.path_params["name"], request.query_params))

    routes = [
        *(Route(path, page) for path in (*PAGES, "/runs/{id}")),
        Route("/static/report.css", lambda _: FileResponse(STYLE)),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/panels/{name}", panel),
        Route("/healthz", lambda _: _json({"ok": True})),
        Route("/snapshot.json", lambda _: _json(_as_data(*read_snapshot(home)))),
        Route(
            "/events", lambda _: StreamingResponse(_events(home), media_type="text/event-stream")
        ),
        Route(POLICY_ROUTE, lambda _: _json(show_hosts(home, caller))),
        Route(POLICY_ROUTE, _change_policy, methods=["POST"]),
        Route("/api/approvals", _decide, methods=["POST"]),
        Route("/api/stop", _stop, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={SkfiyError: _failed})


def _as_data(snapshot: RuntimeSnapshot, state: SnapshotState) -> dict[str, object]:
    return {**msgspec.to_builtins(snapshot), "runtimeSnapshot": state}


async def _events(home: Home) -> AsyncIterator[str]:
    told = None
    while True:
        snapshot, state = read_snapshot(home)
        if told != (told := (snapshot, state.state)):
            yield f"event: snapshot\ndata: {Reply(_as_data(snapshot, state)).json()}\n\n"
        await asyncio.sleep(POLL_SECONDS)


async def _change_policy(request: Request) -> Response:
    change = await _body(request, PolicyChange)
    if change.action == "reset":
        return await _ask(lambda link: link.call("chrome policy reset", {"host": change.host}))
    rule = {"decision": change.action, "host": change.host and change.host.strip()}
    return await _ask(lambda link: link.call("chrome policy set", rule))


async def _decide(request: Request) -> Response:
    decision = await _body(request, Decision)
    return await _ask(lambda link: link.decide(decision.approval_id, decision.approve))


async def _stop(_request: Request) -> Response:
    return await _ask(lambda link: link.call("stop", {}))


async def _ask(request: Callable[[DaemonConnection], Awaitable[CallResult]]) -> Response:
    """A link for each request, so that an open dashboard keeps no daemon from ending."""
    link = DaemonConnection("dashboard")
    try:
        result = await asyncio.wait_for(request(link), DAEMON_SECONDS)
    except TimeoutError:
        raise daemon_gone() from None
    finally:
        await link.close()
    return Response(result.json, STATUS_OF_EXIT.get(result.exit_code, 503), media_type=JSON)


async def _body(request: Request, kind: type[T]) -> T:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            raise BadInput("usage", f"The body has over {MAX_BODY} bytes.", "Send one change.")
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise BadInput("usage", f"{error}.", "Send the JSON that the manual shows.") from error


def _json(answer: object) -> Response:
    return Response(Reply(answer).json(), media_type=JSON)


def _failed(_request: Request, error: Exception) -> Response:
    assert isinstance(error, SkfiyError)
    return failure(error, STATUS_OF_EXIT.get(error.exit_code, 503))
