"""`skfiy doctor`: every check, each failure with its fix."""

import asyncio
import os
import shutil
import sys

from skfiy.evidence.snapshots import read_snapshot
from skfiy.health import alerts, parts
from skfiy.health.commands import (
    ChromeChecks,
    DashboardChecks,
    Diagnosis,
    Doctor,
    DoctorCheck,
    FinderChecks,
    Preflight,
)
from skfiy.health.smoke_artifacts import SmokeSummary, latest_smokes
from skfiy.host.dashboard import DashboardFiles
from skfiy.host.desktop.preflight import preflight
from skfiy.host.handover import CODESIGN, app_path
from skfiy.host.home import Home
from skfiy.host.processes import output_of
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.dashboard import POLICY_ROUTE
from skfiy.model.desktop import Blocker
from skfiy.model.errors import BadInput, Fault
from skfiy.policy.origins import is_loopback, origin_of
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.bridge import probe_status
from skfiy.surfaces.chrome.commands import ChromeStatus

IS_MAC = sys.platform == "darwin"
MIN_FREE_MB = 200
SIGNATURE_SECONDS = 30


async def diagnose(command: Doctor, home: Home, caller: Caller, provider: Readiness) -> Diagnosis:
    dashboard = await _dashboard(command.dashboard_url, home)
    blockers, chrome, signature = await asyncio.gather(
        preflight(caller.env), probe_status(home, caller, command.extension_id), _signature()
    )
    smokes = latest_smokes(caller.directory)
    grants = [each for each in blockers if alerts.OF_BLOCKERS[each.code][1] == "Permissions"]
    session = [each for each in blockers if each not in grants]
    checks = Preflight(
        paths=DoctorCheck.of(Readiness.of(lambda: _paths(home, caller))),
        code_signature=signature,
        browser=DoctorCheck.of(parts.browser(caller)),
        ocr=DoctorCheck.of(Readiness.of(lambda: _ocr(caller))),
        tmux=DoctorCheck.of(parts.terminal(caller)),
        providers=DoctorCheck.of(provider),
        permissions=_permissions(grants, session),
        desktop_session=_blocked(session) or DoctorCheck("ok", "awake, unlocked and not black"),
        dashboard=dashboard,
        chrome=_chrome(chrome, is_wanted=bool(command.extension_id)),
        finder=_finder(smokes.get("finder")),
    )
    found = [
        *alerts.of_desktop(blockers),
        *alerts.of_finder(smokes.get("finder")),
        *alerts.of_chrome(chrome),
        *alerts.of_smokes(smokes),
        *alerts.of_release(caller.directory),
        *alerts.of_snapshot(read_snapshot(home)[1]),
    ]
    is_ok = all(probe.state != "failed" for probe in checks.flat().values())
    return Diagnosis(is_ok, parts.install(), checks, found)


def _paths(home: Home, caller: Caller) -> str:
    Policy(home, caller).files()
    if not os.access(home.runs, os.W_OK):
        fix = "Check its permissions, or set SKFIY_HOME to a folder that you can write."
        raise Fault("file_error", f"{home.runs} cannot be written, so no run can begin.", fix)
    if (free := shutil.disk_usage(home.root).free // 10**6) < MIN_FREE_MB:
        fix = "Free some space: skfiy runs prune --keep 20"
        raise Fault("disk_full", f"{home.root} has only {free} MB free.", fix)
    return f"{home.root}, with {free:,} MB free and a policy that can be read"


def _ocr(caller: Caller) -> str:
    from skfiy.surfaces.native.ocr import find_tesseract

    return "Vision, which is part of macOS" if IS_MAC else find_tesseract(caller.env)


async def _signature() -> DoctorCheck:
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
        said = getattr(error, "message", "codesign gave no answer.")
        return DoctorCheck("failed", said, "Build it again: skfiy setup app --replace")
    return DoctorCheck("ok", f"the signature of {app} is whole")


def _blocked(blockers: list[Blocker]) -> DoctorCheck | None:
    if not blockers:
        return None
    return DoctorCheck("failed", " ".join(each.message for each in blockers), blockers[0].fix)


def _permissions(grants: list[Blocker], session: list[Blocker]) -> DoctorCheck:
    if session and not grants:
        return DoctorCheck(
            "unproven", "there is no desktop to try them on", "Mend desktopSession first."
        )
    return _blocked(grants) or DoctorCheck("ok", "skfiy can see and operate other apps")


async def _dashboard(url: str | None, home: Home) -> DashboardChecks:
    files = DashboardFiles(home.root)
    running = files.running()
    if url is None or (running and _origin(url) == origin_of(running.url)):
        server = await parts.dashboard(home)
        route = await parts.dashboard(home, POLICY_ROUTE) if server.ready else None
        return DashboardChecks(
            DoctorCheck.of(server, "failed" if files.descriptor.exists() else "off"),
            DoctorCheck.of(route) if route else DoctorCheck("off", "it needs the dashboard"),
        )
    origin = _origin(url)
    if problem := await parts.probe(f"{origin}{POLICY_ROUTE}", None):
        failed = DoctorCheck("failed", f"{origin} {problem}", "Give the url of `skfiy dashboard`.")
        return DashboardChecks(failed, DoctorCheck("off", "it needs the dashboard"))
    fix = "Set SKFIY_HOME to that dashboard's home."
    unproven = DoctorCheck("unproven", "it asks for a token that this home does not have", fix)
    return DashboardChecks(DoctorCheck("ok", f"{origin} is another home's dashboard"), unproven)


def _origin(url: str) -> str:
    origin = origin_of(url if "://" in url else f"http://{url}")
    if not origin.startswith("http://") or not is_loopback(origin):
        fix = "Give the url that `skfiy dashboard` printed, such as http://127.0.0.1:8787/."
        raise BadInput("usage", "A dashboard is only ever on this machine, over http.", fix)
    return origin.replace("//localhost", "//127.0.0.1")


def _chrome(chrome: ChromeStatus, is_wanted: bool) -> ChromeChecks:
    is_set_up = is_wanted or chrome.native_host.state != "missing"
    bridge = DoctorCheck.of(chrome.readiness, "failed" if is_set_up else "off")
    control, safety = chrome.page_control, chrome.page_safety
    if not chrome.readiness.ready:
        return ChromeChecks(bridge, *[DoctorCheck("off", "not_probed: it needs the bridge")] * 2)
    # The person's active tab may be any page, so one that cannot be used is no fault of the bridge.
    told = f"{control.blocker or control.state}: {control.reason}"
    fix = "Bring forward a tab that skfiy may use." * (safety.state == "not_probed")
    return ChromeChecks(
        bridge,
        DoctorCheck("ok" if control.state == "ready" else "unproven", told, control.fix),
        DoctorCheck("unproven" if fix else "ok", str(safety), fix),
    )


def _finder(smoke: SmokeSummary | None) -> FinderChecks:
    again = "Run: skfiy smoke finder"
    if not smoke:
        latest = DoctorCheck("unproven", "none has run in this directory", again)
    elif smoke.result == "passed" and not smoke.stale:
        latest = DoctorCheck("ok", str(smoke))
    else:
        is_failure = smoke.result in ("failed", "invalid") and not smoke.stale
        latest = DoctorCheck("failed" if is_failure else "unproven", str(smoke), again)
    if alert := next(alerts.of_finder(smoke), None):
        told = f"{alert.code}: {alert.message}"
        automation = DoctorCheck(
            "failed" if alert.band == "Permissions" else "unproven", told, alert.fix
        )
    elif not IS_MAC:
        automation = DoctorCheck("not-applicable", "only macOS has this grant")
    elif latest.state == "ok":
        automation = DoctorCheck("ok", "the Finder smoke has used it")
    else:
        automation = DoctorCheck("unproven", "only a passed Finder smoke shows it", again)
    return FinderChecks(latest, automation)
