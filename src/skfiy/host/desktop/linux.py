"""Finds what keeps a run from using the X11 desktop of this process's environment."""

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
    connect_bus,
    session_address,
)
from skfiy.model.desktop import Blocker

BUS_SECONDS = 5
# The screen savers whose D-Bus method GetActive is true while their lock screen is up.
LOCKERS = ("freedesktop", "gnome", "cinnamon", "mate", "xfce")
SAMPLED_ROWS = 64


def find_blockers() -> list[Blocker]:
    try:
        with redirect_stdout(sys.stderr):  # python-xlib prints its warnings.
            display = Display()
    except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError) as failure:
        return [blockers.no_display(str(failure).strip().rstrip("."))]
    if display.query_extension("XWAYLAND"):
        return [blockers.wayland()]
    found = []
    # A locked screen is often dark as well, and then the lock is the cause.
    if asyncio.run(_is_screen_locked()) or _has_locker_window(display):
        found.append(blockers.locked())
    elif _is_display_asleep(display):
        found.append(blockers.asleep())
    elif _is_screen_black(display.screen()):
        found.append(blockers.black_screen())
    if not asyncio.run(_has_accessibility_bus(display)):
        found.append(blockers.no_accessibility_bus())
    return found


async def _is_screen_locked() -> bool:
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS), connect_bus(session_address()) as bus:
            for name in (f"org.{locker}.ScreenSaver" for locker in LOCKERS):
                path = f"/{name.replace('.', '/')}"
                request = Message(name, path, name, "GetActive", flags=MessageFlag.NO_AUTOSTART)
                with suppress(DBusError):
                    if await call_method(bus, request):
                        return True
    return False


def _has_locker_window(display: Any) -> bool:
    """Detects a locker without D-Bus, such as i3lock, by its window and its keyboard grab."""
    screen = display.screen()
    if not any(_covers_screen(window, screen) for window in screen.root.query_tree().children):
        return False
    status = screen.root.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
    display.ungrab_keyboard(X.CurrentTime)
    display.sync()
    return status in (X.AlreadyGrabbed, X.GrabFrozen)


def _covers_screen(window: Any, screen: Any) -> bool:
    """Whether a window fills the screen and bypasses the window manager."""
    with suppress(error.XError):
        attributes, box = window.get_attributes(), window.get_geometry()
        is_drawn = attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput
        fills = box.width >= screen.width_in_pixels and box.height >= screen.height_in_pixels
        return bool(is_drawn and attributes.override_redirect and fills)
    return False


def _is_display_asleep(display: Any) -> bool:
    if display.has_extension(dpms.extname):
        power = display.dpms_info()
        if power.state and power.power_level != dpms.DPMSModeOn:
            return True
    return bool(
        display.has_extension(screensaver.extname)
        and display.screen().root.screensaver_query_info().state == screensaver.StateOn
    )


def _is_screen_black(screen: Any) -> bool:
    """Whether the screen is black despite an open window. An empty desktop may be black."""
    if not any(map(_is_large_window, screen.root.query_tree().children)):
        return False
    width, height = screen.width_in_pixels, screen.height_in_pixels
    sampled = range(0, height, max(1, height // SAMPLED_ROWS))
    colors = (1 << min(screen.root_depth, 24)) - 1
    rows = (screen.root.get_image(0, y, width, 1, X.ZPixmap, colors) for y in sampled)
    return not any(any(row.data) for row in rows)


def _is_large_window(window: Any) -> bool:
    with suppress(error.XError):  # It may just have closed.
        attributes = window.get_attributes()
        if attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput:
            return bool(window.get_geometry().height > SAMPLED_ROWS)
    return False


async def _has_accessibility_bus(display: Any) -> bool:
    published = display.screen().root.get_full_text_property(display.intern_atom("AT_SPI_BUS"))
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS):
            if address := await accessibility_address(published):
                async with connect_bus(address):
                    return True
    return False
