"""`skfiy status`: what is ready for a caller, and which runs it has open. It only reads."""

import asyncio
import http.client
import os
import sys
from contextlib import closing
from urllib.parse import urlsplit

from skfiy import __version__
from skfiy.core.operation import Service
from skfiy.evidence.snapshots import read_snapshot
from skfiy.health.commands import InstallInfo, StatusEvidence, StatusResult
from skfiy.health.smoke_artifacts import latest_smokes
from skfiy.host.build import PACKAGE, build_commit
from skfiy.host.dashboard import DashboardFiles, dashboard_process
from skfiy.host.desktop.preflight import desktop_readiness
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.host.storage import load_json
from skfiy.model.activity import HOTKEY, PetInfo, SnapshotState
from skfiy.model.answers import OpenRun, Readiness
from skfiy.model.caller import Caller
from skfiy.model.dashboard import DASHBOARD_TITLE, DashboardDescriptor
from skfiy.model.elements import count
from skfiy.model.errors import SkfiyError
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.bridge import chrome_status
from skfiy.surfaces.terminal.commands import Supervise
from skfiy.surfaces.terminal.session import find_shell
from skfiy.surfaces.terminal.supervision import supervise
from skfiy.surfaces.web.chromium.launch import find_browser

SNAPSHOT_FIX = "Check that the state folder can be written. The next run writes it again."
HEALTH_ROUTE = "/healthz"
PROBE_SECONDS = 5
START_FIX = "Start it: skfiy dashboard"
RESTART_FIX = "Run `skfiy dashboard stop`, then `skfiy dashboard`."


async def read_status(service: Service, caller: Caller) -> StatusResult:
    runs, home = service.runs, service.runs.home
    dashboard, money_run = await asyncio.gather(
        dashboard_readiness(home), _money_run_readiness(caller)
    )
    snapshot, state = read_snapshot(home)
    chrome, turn = chrome_status(home, caller), snapshot.current_turn
    own_runs = runs.usable_runs(caller)
    return StatusResult(
        version=__version__,
        pid=os.getpid(),
        home=str(home.root),
        approval_mode=Policy(home, caller).mode(),
        readiness={
            "runtime": _runtime_readiness(state),
            "browser": browser_readiness(caller),
            "terminal": terminal_readiness(caller),
            **desktop_readiness(caller.env),
            "agent": service.agent.readiness(caller),
            "stopHotkey": _hotkey_readiness(runs.board.pet),
            "dashboard": dashboard,
            "extension": chrome.readiness,
            "moneyRun": money_run,
        },
        open_runs=[
            OpenRun(id, run.secrets.redact(run.began.url), run.began.mode)
            for id, run in own_runs.items()
        ],
        evidence=StatusEvidence(
            install=install_info(),
            page_control=chrome.page_control,
            current_turn=turn if turn and (caller.is_operator or turn.id in own_runs) else None,
            runtime_snapshot=state,
            dashboard_smoke=latest_smokes(caller.directory).get("dashboard"),
        ),
    )


def _runtime_readiness(snapshot: SnapshotState) -> Readiness:
    if snapshot.is_sound:
        return Readiness(True, f"its snapshot is {snapshot.state}")
    return Readiness(False, f"its snapshot is {snapshot}", SNAPSHOT_FIX)


def _hotkey_readiness(pet: PetInfo | None) -> Readiness:
    if not pet:
        return Readiness(False, "not registered, as no pet is running", "Start it: skfiy pet")
    if pet.hotkey_problem:
        fix = "Use Stop or Escape at the pet, or `skfiy stop`."
        return Readiness(False, f"not registered, as {pet.hotkey_problem}", fix)
    return Readiness(True, f"{HOTKEY} is registered by the pet, process {pet.pid}")


async def _money_run_readiness(caller: Caller) -> Readiness:
    """Reports only the tmux session's state. `supervise` shows what its panes contain."""
    try:
        session = await supervise(Supervise(), caller)
    except SkfiyError as error:
        fix = "" if error.code == "session_missing" else error.fix
        return Readiness(False, error.message, fix)
    detail = f"{count(len(session.panes), 'pane')}, {session.state}"
    is_healthy = session.state in ("working", "waiting_input")
    return Readiness(is_healthy, detail, "" if is_healthy else "See why: skfiy supervise")


def install_info() -> InstallInfo:
    return InstallInfo(__version__, build_commit(), str(PACKAGE), sys.executable)


def browser_readiness(caller: Caller) -> Readiness:
    return Readiness.of(lambda: find_browser(caller))


def terminal_readiness(caller: Caller) -> Readiness:
    return Readiness.of(lambda: f"{find_shell(caller.env)} in {find_program('tmux', caller.env)}")


async def dashboard_readiness(home: Home, route: str = HEALTH_ROUTE) -> Readiness:
    files = DashboardFiles(home.root)
    try:
        found = load_json(files.descriptor, DashboardDescriptor)
    except SkfiyError as error:
        return Readiness(False, error.message, START_FIX)
    if not found:
        return Readiness(False, "not running", START_FIX)
    if not dashboard_process(found).find():
        return Readiness(False, f"its process {found.pid} has ended", START_FIX)
    # The dashboard is alive and so owns its port. The token cannot reach another program.
    if problem := await probe_dashboard(f"http://127.0.0.1:{found.port}{route}", files):
        fix = RESTART_FIX if route == HEALTH_ROUTE else "See what `skfiy chrome policy show` says."
        return Readiness(False, f"process {found.pid} at {found.url} {problem}", fix)
    url = found.url if route == HEALTH_ROUTE else found.url + route.removeprefix("/")
    return Readiness(True, f"{url}, process {found.pid}")


async def probe_dashboard(url: str, files: DashboardFiles | None) -> str:
    """Returns what is wrong with the dashboard's answer, or "" if nothing is.

    Without `files` there is no token to send, so the right answer is a refusal.
    """
    try:
        token = files.token.read_text() if files else None
        status, server = await asyncio.to_thread(_http_get, url, token)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"does not answer ({getattr(error, 'strerror', None) or type(error).__name__})"
    if server != DASHBOARD_TITLE:
        return "is not a skfiy dashboard"
    return "" if status == (200 if files else 401) else f"answers with status {status}"


def _http_get(url: str, token: str | None) -> tuple[int, str | None]:
    """Returns the status and the Server header. It uses no proxy and follows no redirect."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PROBE_SECONDS)) as connection:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET", parts.path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.getheader("Server")
