"""Pixels through ScreenCaptureKit, which needs macOS 14. No file is written."""

import asyncio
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

ANSWER_SECONDS = 8


async def capture(window_id: int | None) -> Image.Image:
    """A window, also where it is covered, or the main display; in the display's own pixels."""
    # Also connects to the window server, without which a window's filter aborts the process.
    main_display = Quartz.CGMainDisplayID()
    content = await _answer(
        ScreenCaptureKit.SCShareableContent.getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_,
        False,
        True,
    )
    blank = ScreenCaptureKit.SCContentFilter.alloc()
    if window_id is None:
        display = _one([d for d in content.displays() if d.displayID() == main_display], "display")
        part = blank.initWithDisplay_excludingWindows_(display, [])
    else:
        window = _one([w for w in content.windows() if w.windowID() == window_id], "window")
        part = blank.initWithDesktopIndependentWindow_(window)
    size, scale = part.contentRect().size, part.pointPixelScale()
    settings = ScreenCaptureKit.SCStreamConfiguration.alloc().init()
    settings.setWidth_(round(size.width * scale))
    settings.setHeight_(round(size.height * scale))
    settings.setShowsCursor_(False)
    settings.setIgnoreShadowsSingleWindow_(True)
    take = (
        ScreenCaptureKit.SCScreenshotManager.captureImageWithFilter_configuration_completionHandler_
    )
    return _pixels(await _answer(take, part, settings))


def _one(found: list[Any], what: str) -> Any:
    if not found:
        raise Fault("capture_failed", f"That {what} is not on screen.", "Look again.")
    return found[0]


async def _answer(method: Callable[..., None], *arguments: object) -> Any:
    """Calls a method whose last argument is a block that takes a result and an error."""
    loop = asyncio.get_running_loop()
    answers: asyncio.Queue[tuple[Any, Any]] = asyncio.Queue()

    def completed(result: Any, error: Any) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(answers.put_nowait, (result, error))

    method(*arguments, completed)
    try:
        result, error = await asyncio.wait_for(answers.get(), ANSWER_SECONDS)
    except TimeoutError:
        result, error = None, None
    if result is None:
        why = error.localizedDescription() if error else "it did not answer"
        raise Fault("capture_failed", f"macOS gave no picture: {why}.", "See skfiy permissions.")
    return result


def _pixels(image: Any) -> Image.Image:
    """Drawn into memory of a known layout, as the image's own depends on the display."""
    width, height = Quartz.CGImageGetWidth(image), Quartz.CGImageGetHeight(image)
    memory = bytearray(width * height * 4)
    colors = Quartz.CGColorSpaceCreateWithName(Quartz.kCGColorSpaceSRGB)
    canvas = Quartz.CGBitmapContextCreate(
        memory, width, height, 8, width * 4, colors, Quartz.kCGImageAlphaNoneSkipLast
    )
    Quartz.CGContextDrawImage(canvas, ((0, 0), (width, height)), image)
    return Image.frombytes("RGB", (width, height), memory, "raw", "RGBX")


def find_blockers() -> list[Blocker]:
    # There is none outside a graphical session, and other calls then fail or abort.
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
    return [] if screen.convert("RGB").getbbox() else [blockers.BLACK]
