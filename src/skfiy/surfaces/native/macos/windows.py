"""Apps and their windows, as LaunchServices and the window server know them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

import AppKit
import objc
import psutil
import Quartz

from skfiy.model.activity import PET_MODULE
from skfiy.model.elements import Box, Point
from skfiy.surfaces.native.backend import DesktopApp, Window

# Levels from CGWindowLevel.h. The Dock, the menu bar and Notification Center lie between 20 and
# 100, in clear windows as large as the screen, which would seem to cover everything.
MODAL_PANEL, DOCK, MENU, HELP, ASSISTIVE = 8, 20, 101, 200, 1500

Kind = Literal["window", "dialog", "popup", "tooltip"]


def on_screen() -> list[Window]:
    """The topmost first."""
    shown = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    with objc.autorelease_pool():
        listed = Quartz.CGWindowListCopyWindowInfo(shown, Quartz.kCGNullWindowID) or ()
        return [window for facts in listed if (window := _window(facts))]


def _window(facts: Any) -> Window | None:
    bounds = facts[Quartz.kCGWindowBounds]
    box = Box(*(int(bounds[side]) for side in ("X", "Y", "Width", "Height")))
    kind = _kind(facts[Quartz.kCGWindowLayer])
    if not kind or not facts[Quartz.kCGWindowAlpha] or min(box.width, box.height) <= 1:
        return None
    number, pid = int(facts[Quartz.kCGWindowNumber]), int(facts[Quartz.kCGWindowOwnerPID])
    return Window(number, pid, str(facts.get(Quartz.kCGWindowName) or ""), box, kind)


def _kind(level: int) -> Kind | None:
    if level < 0 or DOCK <= level < MENU or level >= ASSISTIVE:
        return None
    if MENU < level <= HELP:
        return "tooltip"
    return "popup" if level == MENU else "dialog" if level == MODAL_PANEL else "window"


def _is_pet(pid: int) -> bool:
    """macOS calls it Python, under which name the policy would not keep runs out of it."""
    with suppress(psutil.Error):
        return PET_MODULE in psutil.Process(pid).cmdline()
    return False


def apps_of(pids: Iterable[int]) -> list[DesktopApp]:
    apps = []
    with objc.autorelease_pool():
        for pid in dict.fromkeys(pids):
            if running := AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(pid):
                program = running.executableURL()
                facts = (
                    "skfiy" if _is_pet(pid) else running.localizedName(),
                    running.bundleIdentifier(),
                    program and program.path(),
                )
                apps.append(DesktopApp(pid, *(str(fact or "") for fact in facts)))
    return apps


def front_pid() -> int:
    with objc.autorelease_pool():
        # NSWorkspace learns of a change only while the main thread's run loop turns.
        Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, 0, False)
        front = AppKit.NSWorkspace.sharedWorkspace().frontmostApplication()
        return int(front.processIdentifier()) if front else 0


def main_screen() -> Box:
    size = Quartz.CGDisplayBounds(Quartz.CGMainDisplayID()).size
    return Box(0, 0, int(size.width), int(size.height))


def pointer() -> Point:
    place = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
    return Point(round(place.x), round(place.y))
