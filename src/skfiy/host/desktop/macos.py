"""The macOS desktop through pyobjc: its blockers, screen capture, and requests for a grant.

`skfiy permissions --open` runs this module with a blocker's code, to request that grant.
"""

import asyncio
import sys
import threading
from collections.abc import Callable
from typing import Any

import AppKit
import ApplicationServices
import Quartz
import ScreenCaptureKit
from PIL import Image

from skfiy.host.desktop import blockers
from skfiy.host.desktop.grants import MacSessionState, grant_holder
from skfiy.host.desktop.screencapture import CaptureKitLock, capture_fault, run_screencapture
from skfiy.model.desktop import Blocker
from skfiy.model.elements import Box
from skfiy.model.errors import Fault

CAPTURE_SECONDS = 5
MAX_DISPLAYS = 16
_capture_kit_lock, _capture_kit_hangs = CaptureKitLock(), threading.Event()


def find_blockers() -> list[Blocker]:
    """Returns what keeps a run from using this Mac's desktop."""
    # There is no session outside a graphical login, and other calls then fail or abort.
    if (session := Quartz.CGSessionCopyCurrentDictionary()) is None:
        return [blockers.no_display("this process is outside the graphical login session")]
    front = AppKit.NSWorkspace.sharedWorkspace().frontmostApplication()
    state = MacSessionState(
        session=dict(session),
        front=front.bundleIdentifier() if front else None,
        asleep=bool(Quartz.CGDisplayIsAsleep(Quartz.CGMainDisplayID())),
        accessibility=bool(ApplicationServices.AXIsProcessTrusted()),
        screen_recording=bool(Quartz.CGPreflightScreenCaptureAccess()),
    )
    if found := state.blockers(grant_holder()):
        return found
    main = Quartz.CGMainDisplayID()
    if not asyncio.run(capture_display(main, displays()[main])).getbbox():
        return [blockers.black_screen()]
    return [blockers.system_prompt()] if _shows_system_prompt() else []


def _shows_system_prompt() -> bool:
    find_apps = AppKit.NSRunningApplication.runningApplicationsWithBundleIdentifier_
    pids = {app.processIdentifier() for app in find_apps(blockers.SYSTEM_PROMPT_APP)}
    shown = Quartz.kCGWindowListOptionOnScreenOnly
    windows = Quartz.CGWindowListCopyWindowInfo(shown, Quartz.kCGNullWindowID) or ()
    return any(window[Quartz.kCGWindowOwnerPID] in pids for window in windows)


def displays() -> dict[int, Box]:
    """Returns the box of each display by its id, measured from the main display's corner."""
    # macOS tells a process of a new arrangement only while the main thread's run loop turns.
    Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, 0, False)
    _, active, count = Quartz.CGGetActiveDisplayList(MAX_DISPLAYS, None, None)
    found: dict[int, Box] = {}
    for id in (Quartz.CGMainDisplayID(), *(active or ())[:count]):
        origin, size = Quartz.CGDisplayBounds(id)
        if (box := Box(*map(int, (*origin, *size)))) not in found.values():  # Else it is a mirror.
            found[int(id)] = box
    return found


async def capture_display(display_id: int, box: Box) -> Image.Image:
    """Captures a display in physical pixels."""
    return await _capture(None, display_id, box)


async def capture_window(window_id: int, box: Box) -> Image.Image:
    """Captures a window in physical pixels, even a covered one."""
    return await _capture(window_id, None, box)


async def _capture(window_id: int | None, display_id: int | None, box: Box) -> Image.Image:
    if not _capture_kit_hangs.is_set() and _capture_kit_lock.take():
        try:
            return await capture_with_kit(window_id, display_id)
        except TimeoutError:  # Another program that runs this Python may be using it.
            _capture_kit_hangs.set()
    return await run_screencapture(window_id, box)


async def capture_with_kit(window_id: int | None, display_id: int | None) -> Image.Image:
    """Captures a window or else a display with ScreenCaptureKit, which needs macOS 14."""
    # Also connects to the window server, without which a window's filter aborts the process.
    Quartz.CGMainDisplayID()
    content = await _call_with_completion(
        ScreenCaptureKit.SCShareableContent.getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_,
        False,
        True,
    )
    allocated = ScreenCaptureKit.SCContentFilter.alloc()
    if window_id is None:
        found = [each for each in content.displays() if each.displayID() == display_id]
        source = allocated.initWithDisplay_excludingWindows_(_first_on_screen(found, "display"), [])
    else:
        windows = [each for each in content.windows() if each.windowID() == window_id]
        source = allocated.initWithDesktopIndependentWindow_(_first_on_screen(windows, "window"))
    size, scale = source.contentRect().size, source.pointPixelScale()
    settings = ScreenCaptureKit.SCStreamConfiguration.alloc().init()
    settings.setWidth_(round(size.width * scale))
    settings.setHeight_(round(size.height * scale))
    settings.setShowsCursor_(False)
    settings.setIgnoreShadowsSingleWindow_(True)
    # An attached window would shift this one within the picture. The setting came in macOS 14.2.
    if window_id is not None and settings.respondsToSelector_("setIncludeChildWindows:"):
        settings.setIncludeChildWindows_(False)
    take = (
        ScreenCaptureKit.SCScreenshotManager.captureImageWithFilter_configuration_completionHandler_
    )
    return _to_pillow(await _call_with_completion(take, source, settings))


def _first_on_screen(found: list[Any], what: str) -> Any:
    if not found:
        raise Fault("capture_failed", f"That {what} is not on screen.", "Look again.")
    return found[0]


async def _call_with_completion(method: Callable[..., None], *arguments: object) -> Any:
    """Calls a method whose last argument is a block that takes a result and an error."""
    loop = asyncio.get_running_loop()
    answers: asyncio.Queue[tuple[Any, Any]] = asyncio.Queue()

    def completed(result: Any, error: Any) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(answers.put_nowait, (result, error))

    method(*arguments, completed)
    result, error = await asyncio.wait_for(answers.get(), CAPTURE_SECONDS)
    if result is None:
        raise capture_fault(error.localizedDescription() if error else "it named no cause")
    return result


def _to_pillow(image: Any) -> Image.Image:
    """Draws a CGImage into a buffer of a known layout, as its own depends on the display."""
    width, height = Quartz.CGImageGetWidth(image), Quartz.CGImageGetHeight(image)
    memory = bytearray(width * height * 4)
    colors = Quartz.CGColorSpaceCreateWithName(Quartz.kCGColorSpaceSRGB)
    canvas = Quartz.CGBitmapContextCreate(
        memory, width, height, 8, width * 4, colors, Quartz.kCGImageAlphaNoneSkipLast
    )
    Quartz.CGContextDrawImage(canvas, ((0, 0), (width, height)), image)
    return Image.frombytes("RGB", (width, height), memory, "raw", "RGBX")


def _request_grant(code: str) -> None:
    """Requests the grant that a blocker names, and opens its pane in System Settings."""
    # The pane lists only the apps that have requested the grant.
    if code == "accessibility_denied":
        prompt = {ApplicationServices.kAXTrustedCheckOptionPrompt: True}
        ApplicationServices.AXIsProcessTrustedWithOptions(prompt)
    else:
        Quartz.CGRequestScreenCaptureAccess()
    pane = AppKit.NSURL.URLWithString_(blockers.PANES[code])
    if not AppKit.NSWorkspace.sharedWorkspace().openURL_(pane):
        sys.exit("System Settings did not open.")


if __name__ == "__main__":
    _request_grant(sys.argv[1])
