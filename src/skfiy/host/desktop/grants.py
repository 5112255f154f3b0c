"""The permissions that macOS grants to skfiy, and the app that they are granted to."""

import ctypes
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from skfiy.host.desktop import blockers
from skfiy.host.processes import PROCESS_ERRORS
from skfiy.model.desktop import Blocker

FRAMEWORKS = "/System/Library/Frameworks"
OWN_APP = "skfiy.app"
UNKNOWN_APP = "the app that started skfiy's daemon"

LOCK_SCREENS = ("com.apple.loginwindow", "com.apple.ScreenSaver.Engine")


def grant_holder() -> str:
    """Returns the name of the app whose permissions this process uses."""
    try:
        pid = responsible_pid(os.getpid())
        return app_bundle_of(psutil.Process(pid).exe()) if pid > 0 else UNKNOWN_APP
    except PROCESS_ERRORS:
        return UNKNOWN_APP


def responsible_pid(pid: int) -> int:
    """Returns the pid whose permissions macOS applies to a process and its children, or -1."""
    # Apple has not documented this call, but there is no other that answers the question.
    function = getattr(ctypes.CDLL(None), "responsibility_get_pid_responsible_for_pid", None)
    return int(function(pid)) if function else -1


def has_grants() -> bool:
    """Checks for Accessibility and Screen Recording, without the slow import of pyobjc."""
    system = ctypes.CDLL(f"{FRAMEWORKS}/ApplicationServices.framework/ApplicationServices")
    checks = system.AXIsProcessTrusted, system.CGPreflightScreenCaptureAccess
    for check in checks:
        check.restype = ctypes.c_bool
    return all(check() for check in checks)


def app_bundle_of(program: str) -> str:
    """Returns the outermost app bundle of a program, under which System Settings lists it."""
    return next((part for part in PurePath(program).parts if part.endswith(".app")), program)


@dataclass(frozen=True)
class MacSessionState:
    """What macOS reports about the login session, the display and skfiy's grants."""

    session: Mapping[str, object]
    """The result of CGSessionCopyCurrentDictionary."""
    front: str | None
    """The bundle id of the app in front."""
    asleep: bool
    accessibility: bool
    screen_recording: bool

    def blockers(self, holder: str) -> list[Blocker]:
        # Behind a lock or a dark display everything fails, and no grant would fix that.
        if (
            self.session.get("CGSSessionScreenIsLocked")
            or not self.session.get("kCGSSessionOnConsoleKey")
            or self.front in LOCK_SCREENS
        ):
            return [blockers.locked()]
        if self.asleep:
            return [blockers.asleep()]
        found = []
        if not self.accessibility:
            found.append(blockers.accessibility_denied(holder))
        if not self.screen_recording:
            found.append(blockers.screen_recording_denied(holder))
        return found
