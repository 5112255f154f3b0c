"""The blockers of the X11 desktop that this process's environment names."""

import asyncio
import sys
from contextlib import redirect_stdout, suppress
from typing import Any

from dbus_fast import DBusError, Message, MessageFlag
from Xlib import X, error
from Xlib.display import Display
from Xlib.ext import dpms, screensaver

from skfiy.host.desktop import blockers
from skfiy.host.desktop.dbus import (
    BUS_ERRORS,
    accessibility_address,
    call_method,
    connected,
    session_address,
)
from skfiy.model.desktop import Blocker

BUS_SECONDS = 5
# Each answers GetActive while its lock screen is up.
LOCKERS = ("freedesktop", "gnome", "cinnamon", "mate", "xfce")
SAMPLED_ROWS = 64


def find_blockers() -> list[Blocker]:
    try:
        with redirect_stdout(sys.stderr):  # python-xlib prints its warnings.
            display = Display()
    except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError) as failure:
        return [blockers.no_display(str(failure).strip().rstrip("."))]
    if display.query_extension("XWAYLAND"):
        return [blockers.WAYLAND]
    found = []
    # A locked screen is often dark as well, and then the lock is the cause.
    if asyncio.run(_is_locked()) or _has_bare_locker(display):
        found.append(blockers.LOCKED)
    elif _is_asleep(display):
        found.append(blockers.ASLEEP)
    elif _is_black(display.screen()):
        found.append(blockers.BLACK)
    if not asyncio.run(_has_accessibility_bus(display)):
        found.append(blockers.NO_ACCESSIBILITY_BUS)
    return found


async def _is_locked() -> bool:
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS), connected(session_address()) as bus:
            for name in (f"org.{locker}.ScreenSaver" for locker in LOCKERS):
                path = f"/{name.replace('.', '/')}"
                question = Message(name, path, name, "GetActive", flags=MessageFlag.NO_AUTOSTART)
                with suppress(DBusError):
                    if await call_method(bus, question):
                        return True
    return False


def _has_bare_locker(display: Any) -> bool:
    """One such as i3lock tells nobody. It covers the screen, and holds the keyboard."""
    screen = display.screen()
    if not any(_covers(window, screen) for window in screen.root.query_tree().children):
        return False
    status = screen.root.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
    display.ungrab_keyboard(X.CurrentTime)
    display.sync()
    return status in (X.AlreadyGrabbed, X.GrabFrozen)


def _covers(window: Any, screen: Any) -> bool:
    """Whether it fills the screen, out of the window manager's reach."""
    with suppress(error.XError):
        shown, box = window.get_attributes(), window.get_geometry()
        is_drawn = shown.map_state == X.IsViewable and shown.win_class == X.InputOutput
        fills = box.width >= screen.width_in_pixels and box.height >= screen.height_in_pixels
        return bool(is_drawn and shown.override_redirect and fills)
    return False


def _is_asleep(display: Any) -> bool:
    if display.has_extension(dpms.extname):
        power = display.dpms_info()
        if power.state and power.power_level != dpms.DPMSModeOn:
            return True
    return bool(
        display.has_extension(screensaver.extname)
        and display.screen().root.screensaver_query_info().state == screensaver.StateOn
    )


def _is_black(screen: Any) -> bool:
    """A desktop with no window on it is black too, and nothing is wrong with that."""
    if not any(map(_is_large_window, screen.root.query_tree().children)):
        return False
    width, height = screen.width_in_pixels, screen.height_in_pixels
    coarse = range(0, height, max(1, height // SAMPLED_ROWS))
    colors = (1 << min(screen.root_depth, 24)) - 1
    rows = (screen.root.get_image(0, y, width, 1, X.ZPixmap, colors) for y in coarse)
    return not any(any(row.data) for row in rows)


def _is_large_window(window: Any) -> bool:
    with suppress(error.XError):  # It may just have closed.
        shown = window.get_attributes()
        if shown.map_state == X.IsViewable and shown.win_class == X.InputOutput:
            return bool(window.get_geometry().height > SAMPLED_ROWS)
    return False


async def _has_accessibility_bus(display: Any) -> bool:
    published = display.screen().root.get_full_text_property(display.intern_atom("AT_SPI_BUS"))
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS):
            if address := await accessibility_address(published):
                async with connected(address):
                    return True
    return False
