"""The macOS desktop through pyobjc: its blockers, screen capture, and requests for a grant.

`skfiy permissions --open` runs this module with a blocker's code, to request that grant.
"""

import asyncio
import sys
from collections.abc import Callable
from typing import Any

import AppKit
import ApplicationServices
import Quartz
import ScreenCaptureKit
from PIL import Image

from skfiy.host.desktop import blockers
from skfiy.host.desktop.grants import MacSessionState, grant_holder
from skfiy.model.desktop import Blocker
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix

CAPTURE_SECONDS = 8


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
    screen = asyncio.run(capture(None))
    return [] if screen.convert("RGB").getbbox() else [blockers.black_screen()]


async def capture(window_id: int | None) -> Image.Image:
    """Captures a window, even a covered one, or else the main display, in physical pixels.

    It uses ScreenCaptureKit, which needs macOS 14, and writes no file.
    """
    # Also connects to the window server, without which a window's filter aborts the process.
    main_display = Quartz.CGMainDisplayID()
    content = await _call_with_completion(
        ScreenCaptureKit.SCShareableContent.getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_,
        False,
        True,
    )
    allocated = ScreenCaptureKit.SCContentFilter.alloc()
    if window_id is None:
        displays = [each for each in content.displays() if each.displayID() == main_display]
        source = allocated.initWithDisplay_excludingWindows_(
            _first_on_screen(displays, "display"), []
        )
    else:
        windows = [each for each in content.windows() if each.windowID() == window_id]
        source = allocated.initWithDesktopIndependentWindow_(_first_on_screen(windows, "window"))
    size, scale = source.contentRect().size, source.pointPixelScale()
    settings = ScreenCaptureKit.SCStreamConfiguration.alloc().init()
    settings.setWidth_(round(size.width * scale))
    settings.setHeight_(round(size.height * scale))
    settings.setShowsCursor_(False)
    settings.setIgnoreShadowsSingleWindow_(True)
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
    try:
        result, error = await asyncio.wait_for(answers.get(), CAPTURE_SECONDS)
    except TimeoutError:
        result, error = None, None
    if result is None:
        why = error.localizedDescription() if error else "it did not answer"
        fix = Fix("See {}.", Call("permissions"))
        raise Fault("capture_failed", f"macOS gave no picture: {why}.", fix)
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
