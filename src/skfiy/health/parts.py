"""The quick looks that `status` and `doctor` share."""

import asyncio
import http.client
import sys
from contextlib import closing
from urllib.parse import urlsplit

from skfiy import __version__
from skfiy.health.commands import InstallInfo
from skfiy.host.build import PACKAGE, build_commit
from skfiy.host.dashboard import DashboardFiles, identity_of
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.host.storage import load_json
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.dashboard import DASHBOARD_TITLE, DashboardDescriptor
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.terminal.session import find_shell
from skfiy.surfaces.web.chromium.launch import find_browser

PROBE_SECONDS = 5
START = "Start it: skfiy dashboard"
RESTART = "Run `skfiy dashboard stop`, then `skfiy dashboard`."


def install() -> InstallInfo:
    return InstallInfo(__version__, build_commit(), str(PACKAGE), sys.executable)


def browser(caller: Caller) -> Readiness:
    return Readiness.of(lambda: find_browser(caller))


def terminal(caller: Caller) -> Readiness:
    return Readiness.of(lambda: f"{find_shell(caller.env)} in {find_program('tmux', caller.env)}")


async def dashboard(home: Home, route: str = "/healthz") -> Readiness:
    files = DashboardFiles(home.root)
    try:
        found = load_json(files.descriptor, DashboardDescriptor)
    except SkfiyError as error:
        return Readiness(False, error.message, START)
    if not found:
        return Readiness(False, "not running", START)
    if not identity_of(found).find():
        return Readiness(False, f"its process {found.pid} has ended", START)
    # Only a live dashboard holds its port, so the token goes to nobody else.
    if problem := await probe(f"http://127.0.0.1:{found.port}{route}", files):
        fix = RESTART if route == "/healthz" else "See what `skfiy chrome policy show` says."
        return Readiness(False, f"process {found.pid} at {found.url} {problem}", fix)
    return Readiness(True, f"{found.url}{route[1:] * (route != '/healthz')}, process {found.pid}")


async def probe(url: str, files: DashboardFiles | None) -> str:
    """What is wrong with its answer. With no files there is no token, and it has to refuse."""
    try:
        token = files.token.read_text() if files else None
        status, server = await asyncio.to_thread(_get, url, token)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"does not answer ({getattr(error, 'strerror', None) or type(error).__name__})"
    if server != DASHBOARD_TITLE:
        return "is not a skfiy dashboard"
    return "" if status == (200 if files else 401) else f"answers with status {status}"


def _get(url: str, token: str | None) -> tuple[int, str | None]:
    """With http.client, which uses no proxy and follows no redirect."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PROBE_SECONDS)) as connection:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET", parts.path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.getheader("Server")
