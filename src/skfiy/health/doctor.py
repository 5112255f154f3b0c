"""`skfiy doctor`: runs every check, and gives a fix for each failure and alert. It only reads."""

import asyncio
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from skfiy.evidence.snapshots import read_snapshot
from skfiy.health.commands import (
    Alert,
    AlertBand,
    ChromeChecks,
    DashboardChecks,
    Diagnosis,
    Doctor,
    DoctorCheck,
    DoctorChecks,
    FinderChecks,
)
from skfiy.health.smoke_artifacts import RELEASE_FILE, ReleaseEvidence, SmokeSummary, latest_smokes
from skfiy.health.status import (
    SNAPSHOT_FIX,
    browser_readiness,
    dashboard_readiness,
    install_info,
    probe_dashboard,
    terminal_readiness,
)
from skfiy.host.build import build_commit
from skfiy.host.dashboard import DashboardFiles
from skfiy.host.desktop.preflight import preflight
from skfiy.host.handover import CODESIGN, app_path
from skfiy.host.home import Home
from skfiy.host.processes import output_of
from skfiy.host.storage import load_json
from skfiy.model.activity import SnapshotState
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.dashboard import POLICY_ROUTE
from skfiy.model.desktop import Blocker
from skfiy.model.errors import BadInput, Fault, SkfiyError
from skfiy.policy.origins import is_loopback, origin_of
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.bridge import probe_status
from skfiy.surfaces.chrome.commands import ChromeStatus

IS_MAC = sys.platform == "darwin"
MIN_FREE_MB = 200
SIGNATURE_SECONDS = 30
BLOCKER_ALERTS: dict[str, tuple[str, AlertBand]] = {
    "session_locked": ("desktop-session-locked", "Desktop session"),
    "display_asleep": ("desktop-display-asleep", "Desktop session"),
    "black_screen": ("desktop-screen-black", "Desktop session"),
    "display_frozen": ("desktop-unavailable", "Desktop session"),
    "no_display": ("desktop-unavailable", "Desktop session"),
    "system_prompt": ("desktop-system-prompt", "Desktop session"),
    "wayland_session": ("desktop-unavailable", "Desktop session"),
    "accessibility_denied": ("accessibility-missing", "Permissions"),
    "no_accessibility_bus": ("accessibility-missing", "Permissions"),
    "screen_recording_denied": ("screen-recording-missing", "Permissions"),
}
"""The alert's code and band for each code of a desktop blocker."""


async def diagnose(command: Doctor, home: Home, caller: Caller, provider: Readiness) -> Diagnosis:
    dashboard = await _check_dashboard(command.dashboard_url, home)
    blockers, chrome, signature = await asyncio.gather(
        preflight(caller.env), probe_status(home, caller, command.extension_id), _check_signature()
    )
    smokes = latest_smokes(caller.directory)
    grants = [each for each in blockers if BLOCKER_ALERTS[each.code][1] == "Permissions"]
    session = [each for each in blockers if each not in grants]
    awake = DoctorCheck("ok", "awake, unlocked and not black")
    checks = DoctorChecks(
        paths=DoctorCheck.of(Readiness.of(lambda: _check_paths(home, caller))),
        code_signature=signature,
        browser=DoctorCheck.of(browser_readiness(caller)),
        ocr=DoctorCheck.of(Readiness.of(lambda: _find_ocr(caller))),
        tmux=DoctorCheck.of(terminal_readiness(caller)),
        providers=DoctorCheck.of(provider),
        permissions=_check_permissions(grants, session),
        desktop_session=_check_from_blockers(session) or awake,
        dashboard=dashboard,
        chrome=_check_chrome(chrome, is_wanted=bool(command.extension_id)),
        finder=_check_finder(smokes.get("finder")),
    )
    alerts = [
        *_desktop_alerts(blockers),
        *_finder_alerts(smokes.get("finder")),
        *_chrome_alerts(chrome),
        *_smoke_alerts(smokes),
        *_release_alerts(caller.directory),
        *_snapshot_alerts(read_snapshot(home)[1]),
    ]
    is_ok = all(check.state != "failed" for check in checks.flat().values())
    return Diagnosis(is_ok, install_info(), checks, alerts)


def _check_paths(home: Home, caller: Caller) -> str:
    Policy(home, caller).files()
    if not os.access(home.runs, os.W_OK):
        fix = "Check its permissions, or set SKFIY_HOME to a folder that you can write."
        raise Fault("file_error", f"{home.runs} cannot be written, so no run can begin.", fix)
    if (free := shutil.disk_usage(home.root).free // 10**6) < MIN_FREE_MB:
        fix = "Free some space: skfiy runs prune --keep 20"
        raise Fault("disk_full", f"{home.root} has only {free} MB free.", fix)
    return f"{home.root}, with {free:,} MB free and a policy that can be read"


def _find_ocr(caller: Caller) -> str:
    from skfiy.surfaces.native.ocr import find_tesseract

    return "Vision, which is part of macOS" if IS_MAC else find_tesseract(caller.env)


async def _check_signature() -> DoctorCheck:
    if not IS_MAC:
        return DoctorCheck("not-applicable", "only macOS signs apps")
    if not (app := app_path()).exists():
        return DoctorCheck(
            "off", f"there is no {app}", "`skfiy setup app` gives skfiy its own grants."
        )
    argv = [CODESIGN, "--verify", "--strict", str(app)]
    try:
        await output_of("codesign", argv, {}, SIGNATURE_SECONDS)
    except (Fault, TimeoutError) as error:
        detail = getattr(error, "message", "codesign gave no answer.")
        return DoctorCheck("failed", detail, "Build it again: skfiy setup app --replace")
    return DoctorCheck("ok", f"the signature of {app} is valid")


def _check_from_blockers(blockers: list[Blocker]) -> DoctorCheck | None:
    if not blockers:
        return None
    return DoctorCheck("failed", " ".join(each.message for each in blockers), blockers[0].fix)


def _check_permissions(grants: list[Blocker], session: list[Blocker]) -> DoctorCheck:
    if session and not grants:
        return DoctorCheck(
            "unproven", "there is no desktop to try them on", "Fix desktopSession first."
        )
    return _check_from_blockers(grants) or DoctorCheck("ok", "skfiy can see and operate other apps")


async def _check_dashboard(url: str | None, home: Home) -> DashboardChecks:
    files = DashboardFiles(home.root)
    running = files.running()
    if url is None or (running and _dashboard_origin(url) == origin_of(running.url)):
        server = await dashboard_readiness(home)
        route = await dashboard_readiness(home, POLICY_ROUTE) if server.ready else None
        return DashboardChecks(
            DoctorCheck.of(server, "failed" if files.descriptor.exists() else "off"),
            DoctorCheck.of(route) if route else DoctorCheck("off", "it needs the dashboard"),
        )
    origin = _dashboard_origin(url)
    if problem := await probe_dashboard(f"{origin}{POLICY_ROUTE}", None):
        failed = DoctorCheck("failed", f"{origin} {problem}", "Give the url of `skfiy dashboard`.")
        return DashboardChecks(failed, DoctorCheck("off", "it needs the dashboard"))
    fix = "Set SKFIY_HOME to that dashboard's home."
    unproven = DoctorCheck("unproven", "it asks for a token that this home does not have", fix)
    return DashboardChecks(DoctorCheck("ok", f"{origin} is another home's dashboard"), unproven)


def _dashboard_origin(url: str) -> str:
    origin = origin_of(url if "://" in url else f"http://{url}")
    if not origin.startswith("http://") or not is_loopback(origin):
        fix = "Give the url that `skfiy dashboard` printed, such as http://127.0.0.1:8787/."
        raise BadInput("usage", "A dashboard is only ever on this machine, over http.", fix)
    return origin.replace("//localhost", "//127.0.0.1")


def _check_chrome(chrome: ChromeStatus, is_wanted: bool) -> ChromeChecks:
    is_set_up = is_wanted or chrome.native_host.state != "missing"
    bridge = DoctorCheck.of(chrome.readiness, "failed" if is_set_up else "off")
    control, safety = chrome.page_control, chrome.page_safety
    if not chrome.readiness.ready:
        off = DoctorCheck("off", "not_probed: it needs the bridge")
        return ChromeChecks(bridge, off, off)
    # The active tab may show any page, so an unusable one is not a failure of the bridge.
    detail = f"{control.blocker or control.state}: {control.reason}"
    fix = "Bring forward a tab that skfiy may use." if safety.state == "not_probed" else ""
    return ChromeChecks(
        bridge,
        DoctorCheck("ok" if control.state == "ready" else "unproven", detail, control.fix),
        DoctorCheck("unproven" if fix else "ok", str(safety), fix),
    )


def _check_finder(smoke: SmokeSummary | None) -> FinderChecks:
    rerun = "Run: skfiy smoke finder"
    if not smoke:
        latest = DoctorCheck("unproven", "none has run in this directory", rerun)
    elif smoke.result == "passed" and not smoke.stale:
        latest = DoctorCheck("ok", str(smoke))
    else:
        is_failure = smoke.result in ("failed", "invalid") and not smoke.stale
        latest = DoctorCheck("failed" if is_failure else "unproven", str(smoke), rerun)
    if alert := next(_finder_alerts(smoke), None):
        detail = f"{alert.code}: {alert.message}"
        automation = DoctorCheck(
            "failed" if alert.band == "Permissions" else "unproven", detail, alert.fix
        )
    elif not IS_MAC:
        automation = DoctorCheck("not-applicable", "only macOS has this grant")
    elif latest.state == "ok":
        automation = DoctorCheck("ok", "the Finder smoke has used it")
    else:
        automation = DoctorCheck("unproven", "only a passed Finder smoke shows it", rerun)
    return FinderChecks(latest, automation)


def _desktop_alerts(blockers: list[Blocker]) -> Iterator[Alert]:
    return (Alert(*BLOCKER_ALERTS[each.code], each.message, each.fix) for each in blockers)


def _finder_alerts(smoke: SmokeSummary | None) -> Iterator[Alert]:
    """Yields an alert if Finder's smoke test was denied Automation, or was blocked earlier."""
    if not smoke or not (blocker := smoke.blocker):
        return
    if blocker.code == "automation_denied":
        yield Alert("finder-automation-missing", "Permissions", blocker.message, blocker.fix)
    elif blocker.code in BLOCKER_ALERTS:
        message = f"The Finder smoke did not get as far as Automation. {blocker.message}"
        fix = f"{blocker.fix} Then run: skfiy smoke finder"
        yield Alert("finder-automation-unproven", "Smoke evidence", message, fix)


def _chrome_alerts(chrome: ChromeStatus) -> Iterator[Alert]:
    if chrome.native_host.state in ("mismatched", "invalid"):
        code = "chrome-host-mismatch"
    elif chrome.native_host.state == "missing" or chrome.heartbeat.state == "missing":
        return
    elif chrome.heartbeat.state != "connected":
        code = "chrome-heartbeat-stale"
    else:
        code = "chrome-extension-mismatch"
    if not chrome.readiness.ready:
        detail, fix = chrome.readiness.detail, chrome.readiness.fix
        yield Alert(code, "Chrome bridge", f"{detail[0].upper()}{detail[1:]}.", fix)


def _smoke_alerts(smokes: dict[str, SmokeSummary]) -> Iterator[Alert]:
    for name, smoke in smokes.items():
        fix = f"Run: skfiy smoke {name}"
        if smoke.stale:
            is_old = smoke.commit == build_commit()
            why = f"{smoke.age_seconds // 86400} days old" if is_old else "of another build"
            yield Alert("smoke-evidence-stale", "Smoke evidence", f"Smoke {name} is {why}.", fix)
        elif smoke.result != "passed":
            message = f"Smoke {name}: {smoke.result}. {smoke.detail}"
            fix = smoke.blocker.fix if smoke.blocker else fix
            yield Alert(f"smoke-{smoke.result}", "Smoke evidence", message, fix)


def _release_alerts(directory: Path) -> Iterator[Alert]:
    try:
        release = load_json(directory / RELEASE_FILE, ReleaseEvidence)
    except SkfiyError as error:
        yield Alert("release-evidence-invalid", "Release drift", error.message, error.fix)
        return
    if release and release.commit != (commit := build_commit()):
        message = f"{release.tag} is commit {release.commit[:12]}, and this build {commit[:12]}."
        fix = "Install that release, or publish this build."
        yield Alert("release-drift", "Release drift", message, fix)


def _snapshot_alerts(state: SnapshotState) -> Iterator[Alert]:
    if not state.is_sound:
        code, message = f"runtime-snapshot-{state.state}", f"The runtime snapshot is {state}"
        yield Alert(code, "Runtime snapshot", message, SNAPSHOT_FIX)
