"""What needs the operator's attention. The codes are stable."""

from collections.abc import Iterator
from pathlib import Path

from skfiy.health.commands import Alert, AlertBand
from skfiy.health.smoke_artifacts import RELEASE_FILE, ReleaseEvidence, SmokeSummary
from skfiy.host.build import build_commit
from skfiy.host.storage import load_json
from skfiy.model.activity import SnapshotState
from skfiy.model.desktop import Blocker
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.chrome.commands import ChromeStatus

OF_BLOCKERS: dict[str, tuple[str, AlertBand]] = {
    "session_locked": ("desktop-session-locked", "Desktop session"),
    "display_asleep": ("desktop-display-asleep", "Desktop session"),
    "black_screen": ("desktop-screen-black", "Desktop session"),
    "display_frozen": ("desktop-unavailable", "Desktop session"),
    "no_display": ("desktop-unavailable", "Desktop session"),
    "wayland_session": ("desktop-unavailable", "Desktop session"),
    "accessibility_denied": ("accessibility-missing", "Permissions"),
    "no_accessibility_bus": ("accessibility-missing", "Permissions"),
    "screen_recording_denied": ("screen-recording-missing", "Permissions"),
}
SNAPSHOT_FIX = "Check that the state folder can be written. The next run writes it again."


def of_desktop(blockers: list[Blocker]) -> Iterator[Alert]:
    return (Alert(*OF_BLOCKERS[each.code], each.message, each.fix) for each in blockers)


def of_finder(smoke: SmokeSummary | None) -> Iterator[Alert]:
    """A smoke that never reached Finder says nothing of the grant."""
    if not smoke or not (blocker := smoke.blocker):
        return
    if blocker.code == "automation_denied":
        yield Alert("finder-automation-missing", "Permissions", blocker.message, blocker.fix)
    elif blocker.code in OF_BLOCKERS:
        message = f"The Finder smoke did not get as far as Automation. {blocker.message}"
        fix = f"{blocker.fix} Then run: skfiy smoke finder"
        yield Alert("finder-automation-unproven", "Smoke evidence", message, fix)


def of_chrome(chrome: ChromeStatus) -> Iterator[Alert]:
    if chrome.native_host.state in ("mismatched", "invalid"):
        code = "chrome-host-mismatch"
    elif chrome.native_host.state == "missing" or chrome.heartbeat.state == "missing":
        return
    elif chrome.heartbeat.state != "connected":
        code = "chrome-heartbeat-stale"
    else:
        code = "chrome-extension-mismatch"
    if not (told := chrome.readiness).ready:
        yield Alert(code, "Chrome bridge", f"{told.detail[0].upper()}{told.detail[1:]}.", told.fix)


def of_smokes(smokes: dict[str, SmokeSummary]) -> Iterator[Alert]:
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


def of_release(directory: Path) -> Iterator[Alert]:
    try:
        release = load_json(directory / RELEASE_FILE, ReleaseEvidence)
    except SkfiyError as error:
        yield Alert("release-evidence-invalid", "Release drift", error.message, error.fix)
        return
    if release and release.commit != (commit := build_commit()):
        message = f"{release.tag} is commit {release.commit[:12]}, and this build {commit[:12]}."
        fix = "Install that release, or publish this build."
        yield Alert("release-drift", "Release drift", message, fix)


def of_snapshot(state: SnapshotState) -> Iterator[Alert]:
    if not state.is_sound:
        code, message = f"runtime-snapshot-{state.state}", f"The runtime snapshot is {state}"
        yield Alert(code, "Runtime snapshot", message, SNAPSHOT_FIX)
