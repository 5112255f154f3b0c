"""Which app macOS asks about when skfiy needs a permission."""

import ctypes
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from skfiy.host.desktop import blockers
from skfiy.model.desktop import Blocker

FRAMEWORKS = "/System/Library/Frameworks"
OWN_APP = "skfiy.app"
UNKNOWN = "the app that started skfiy's daemon"


def grant_holder() -> str:
    try:
        pid = responsible_for(os.getpid())
        return app_of(psutil.Process(pid).exe()) if pid > 0 else UNKNOWN
    except psutil.Error:
        return UNKNOWN


def responsible_for(pid: int) -> int:
    """The process that macOS holds responsible for that one, or -1. Children inherit it."""
    # Apple has not documented this call, but there is no other that answers the question.
    ask = getattr(ctypes.CDLL(None), "responsibility_get_pid_responsible_for_pid", None)
    return int(ask(pid)) if ask else -1


def has_grants() -> bool:
    """Without pyobjc, which is too large to load for a glance."""
    system = ctypes.CDLL(f"{FRAMEWORKS}/ApplicationServices.framework/ApplicationServices")
    questions = system.AXIsProcessTrusted, system.CGPreflightScreenCaptureAccess
    for question in questions:
        question.restype = ctypes.c_bool
    return all(question() for question in questions)


def app_of(program: str) -> str:
    """System Settings lists a helper under the outermost app that holds it."""
    return next((part for part in PurePath(program).parts if part.endswith(".app")), program)


LOCK_SCREENS = ("com.apple.loginwindow", "com.apple.ScreenSaver.Engine")


@dataclass(frozen=True)
class MacSessionState:
    session: Mapping[str, object]
    """As CGSessionCopyCurrentDictionary gives it."""
    front: str | None
    """The bundle id of the app in front."""
    asleep: bool
    accessibility: bool
    screen_recording: bool

    def blockers(self, holder: str) -> list[Blocker]:
        # Behind a lock or a dark display everything fails, and no grant would mend that.
        if (
            self.session.get("CGSSessionScreenIsLocked")
            or not self.session.get("kCGSSessionOnConsoleKey")
            or self.front in LOCK_SCREENS
        ):
            return [blockers.LOCKED]
        if self.asleep:
            return [blockers.ASLEEP]
        found = []
        if not self.accessibility:
            found.append(blockers.accessibility_denied(holder))
        if not self.screen_recording:
            found.append(blockers.screen_recording_denied(holder))
        return found
