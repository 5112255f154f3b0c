"""The parts of the pet on Linux that Qt does not provide."""

import ctypes
import os
from collections.abc import Callable
from itertools import product

from PySide6.QtCore import QSocketNotifier
from PySide6.QtWidgets import QWidget
from Xlib import X, display, error, ext

from skfiy.companion.pet.widgets import start_qt
from skfiy.model.errors import Fault

ESCAPE_KEYSYM = 0xFF1B
WITHOUT_OPENGL = {"QT_XCB_GL_INTEGRATION": "none"}
"""OpenGL is turned off, because its driver would use more memory than the rest of the pet."""
HOTKEY_MODIFIERS = X.ControlMask | X.Mod1Mask | X.ShiftMask


class X11Platform:
    """Starts Qt on X11, and registers the stop hotkey."""

    def __init__(self) -> None:
        ext.__extensions__.clear()  # A hotkey needs no X extension, and each uses memory.
        try:
            self._display = display.Display()
        except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError):
            message = f"The pet finds no display at DISPLAY={os.environ.get('DISPLAY', '')!r}."
            fix = "Start it from a desktop session. In a terminal, `skfiy ask` is the same agent."
            raise Fault("no_display", message, fix) from None
        # Wayland lets no window choose its own place, so there the pet uses XWayland.
        self.app = start_qt(["-platform", "xcb", "-name", "skfiy"], WITHOUT_OPENGL)

    def keep_in_background(self, window: QWidget) -> None:
        """Does nothing, because Qt's window flags are enough on X11."""

    def release_memory(self) -> None:
        """Returns freed memory to the system, which glibc would otherwise keep."""
        ctypes.CDLL(None).malloc_trim(0)

    def register_hotkey(self, on_press: Callable[[], None]) -> str:
        """Registers the stop hotkey. Returns why it will not work, or "" if it will."""
        server, conflict = self._display, error.CatchError()
        key, root = server.keysym_to_keycode(ESCAPE_KEYSYM), server.screen().root
        for caps_lock, num_lock in product((0, X.LockMask), (0, X.Mod2Mask)):
            chord = HOTKEY_MODIFIERS | caps_lock | num_lock
            root.grab_key(key, chord, False, X.GrabModeAsync, X.GrabModeAsync, onerror=conflict)
        server.sync()

        def read_events() -> None:
            events = [server.next_event() for _ in range(server.pending_events())]
            if any(event.type == X.KeyPress for event in events):
                on_press()

        notifier = QSocketNotifier(server.fileno(), QSocketNotifier.Type.Read, self.app)
        notifier.activated.connect(read_events)
        if os.environ.get("WAYLAND_DISPLAY"):
            return "Wayland passes it on only while an X11 window has the focus"
        return "another program has taken it" if conflict.get_error() else ""
