"""`status`: what a caller can do here, and what it has open. It only reads."""

import asyncio
import os

from skfiy import __version__
from skfiy.core.operation import Service
from skfiy.evidence.snapshots import read_snapshot
from skfiy.health import parts
from skfiy.health.alerts import SNAPSHOT_FIX
from skfiy.health.commands import StatusEvidence, StatusResult
from skfiy.health.smoke_artifacts import latest_smokes
from skfiy.host.desktop.preflight import desktop_readiness
from skfiy.model.activity import HOTKEY, PetInfo, SnapshotState
from skfiy.model.answers import OpenRun, Readiness
from skfiy.model.caller import Caller
from skfiy.model.elements import count
from skfiy.model.errors import SkfiyError
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.bridge import chrome_status
from skfiy.surfaces.terminal.commands import Supervise
from skfiy.surfaces.terminal.supervision import supervise


async def overview(service: Service, caller: Caller) -> StatusResult:
    runs, home = service.runs, service.runs.home
    dashboard, money_run = await asyncio.gather(parts.dashboard(home), _money_run(caller))
    snapshot, state = read_snapshot(home)
    chrome, own, turn = chrome_status(home, caller), runs.open_to(caller), snapshot.current_turn
    return StatusResult(
        version=__version__,
        pid=os.getpid(),
        home=str(home.root),
        approval_mode=Policy(home, caller).mode(),
        readiness={
            "runtime": _runtime(state),
            "browser": parts.browser(caller),
            "terminal": parts.terminal(caller),
            **desktop_readiness(caller.env),
            "agent": service.agent.readiness(caller),
            "stopHotkey": _hotkey(runs.board.pet),
            "dashboard": dashboard,
            "extension": chrome.readiness,
            "moneyRun": money_run,
        },
        open_runs=[
            OpenRun(id, run.secrets.redact(run.began.url), run.began.mode)
            for id, run in own.items()
        ],
        evidence=StatusEvidence(
            install=parts.install(),
            page_control=chrome.page_control,
            current_turn=turn if turn and (caller.is_operator or turn.id in own) else None,
            runtime_snapshot=state,
            dashboard_smoke=latest_smokes(caller.directory).get("dashboard"),
        ),
    )


def _runtime(snapshot: SnapshotState) -> Readiness:
    if snapshot.is_sound:
        return Readiness(True, f"its snapshot is {snapshot.state}")
    return Readiness(False, f"its snapshot is {snapshot}", SNAPSHOT_FIX)


def _hotkey(pet: PetInfo | None) -> Readiness:
    if not pet:
        return Readiness(False, "not registered, as no pet is running", "Start it: skfiy pet")
    if pet.hotkey_problem:
        fix = "Use Stop or Escape at the pet, or `skfiy stop`."
        return Readiness(False, f"not registered, as {pet.hotkey_problem}", fix)
    return Readiness(True, f"{HOTKEY} is registered by the pet, process {pet.pid}")


async def _money_run(caller: Caller) -> Readiness:
    """Only its state is told. What the panes say is left to `supervise`."""
    try:
        seen = await supervise(Supervise(), caller)
    except SkfiyError as error:
        return Readiness(False, error.message, error.fix * (error.code != "session_missing"))
    told = f"{count(len(seen.panes), 'pane')}, {seen.state}"
    is_well = seen.state in ("working", "waiting_input")
    return Readiness(is_well, told, "" if is_well else "See why: skfiy supervise")
