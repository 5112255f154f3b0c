"""Describes the `web` surface: pages in a browser that skfiy starts."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from skfiy.core.descriptor import SurfaceDescriptor
from skfiy.core.launch import LaunchedServer
from skfiy.core.plan import RunPlan, names_an_app, target_url
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.fixes import Call, Fix
from skfiy.surfaces.web.devices import screen_for
from skfiy.surfaces.web.storage_state import read_state
from skfiy.surfaces.web.surroundings import Surroundings

if TYPE_CHECKING:
    from skfiy.core.surface import Surface

OpenPages = Callable[[RunPlan, Caller, Home, Cleanup], Awaitable["Surface"]]


async def open_with_server(
    open_pages: OpenPages, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup
) -> "Surface":
    """Opens the browser while the server of `--launch`, if there is one, starts up."""
    command, url = plan.began.command, plan.began.url
    server = LaunchedServer(url, plan.secrets, cleanup) if command.launch else None
    if server:
        await server.start(command, plan.launch_env, caller)
    surface = await open_pages(plan, caller, home, cleanup)
    if server:
        await server.wait_for_port(caller)
        server.watch()
    return surface


def _locate(command: Begin, caller: Caller) -> str:
    url = target_url(command.target, caller)
    # These refuse bad flags before anything is started.
    screen_for(command)
    Surroundings.parse(command, url)
    if command.storage_state:
        read_state(caller.path(command.storage_state))
    return url


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    return await open_with_server(_open_browser, plan, caller, home, cleanup)


async def _open_browser(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.policy.rules import Policy
    from skfiy.surfaces.web.access import RequestFilter
    from skfiy.surfaces.web.chromium.launch import launch_chromium
    from skfiy.surfaces.web.surface import WebSurface

    request_filter = RequestFilter(plan.began.command, plan.began.url, Policy(home, caller))
    return WebSurface(await launch_chromium(plan, request_filter, caller, home, cleanup))


DESCRIPTOR = SurfaceDescriptor(
    noun="A web page",
    input_hint=Fix("Use {} or {}, which need no run.", Call("terminal run"), Call("files")),
    locate=_locate,
    open=_open,
    recognizes=lambda command, caller: not names_an_app(command, caller),
    has_pages=True,
)
