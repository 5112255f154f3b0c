"""What the pet needs of Linux beyond Qt."""

import ctypes
import os
from collections.abc import Callable
from itertools import product

from PySide6.QtCore import QSocketNotifier
from PySide6.QtWidgets import QWidget
from Xlib import X, display, error, ext

from skfiy.companion.pet.floating import start_qt
from skfiy.model.errors import Fault

ESCAPE = 0xFF1B
WITHOUT_OPENGL = {"QT_XCB_GL_INTEGRATION": "none"}
"""A graphics driver would take more memory than all the rest."""
CHORD = X.ControlMask | X.Mod1Mask | X.ShiftMask


class Desktop:
    def __init__(self) -> None:
        ext.__extensions__.clear()  # A hotkey needs none, and each takes memory.
        try:
            self._display = display.Display()
        except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError):
            message = f"The pet finds no display at DISPLAY={os.environ.get('DISPLAY', '')!r}."
            fix = "Start it from a desktop session. In a terminal, `skfiy ask` is the same agent."
            raise Fault("no_display", message, fix) from None
        # Wayland lets no window choose its own place, so there the pet uses XWayland.
        self.app = start_qt(["-platform", "xcb", "-name", "skfiy"], WITHOUT_OPENGL)

    def keep_in_background(self, window: QWidget) -> None:
        """Qt's own flags are enough here."""

    def give_back_memory(self) -> None:
        """glibc would keep what a screenshot or a font once took, though it is free."""
        ctypes.CDLL(None).malloc_trim(0)

    def register_hotkey(self, on_press: Callable[[], None]) -> str:
        """Says why not, if it does not work."""
        server, taken = self._display, error.CatchError()
        key, root = server.keysym_to_keycode(ESCAPE), server.screen().root
        for caps_lock, num_lock in product((0, X.LockMask), (0, X.Mod2Mask)):
            chord = CHORD | caps_lock | num_lock
            root.grab_key(key, chord, False, X.GrabModeAsync, X.GrabModeAsync, onerror=taken)
        server.sync()

        def read_events() -> None:
            events = [server.next_event() for _ in range(server.pending_events())]
            if any(event.type == X.KeyPress for event in events):
                on_press()

        notifier = QSocketNotifier(server.fileno(), QSocketNotifier.Type.Read, self.app)
        notifier.activated.connect(read_events)
        if os.environ.get("WAYLAND_DISPLAY"):
            return "Wayland passes it on only while an X11 window has the focus"
        return "another program has taken it" if taken.get_error() else ""
