"""A second client of an app's private desktop, which reads its windows and sends no input."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from Xlib import X
from Xlib.display import Display
from Xlib.error import XError
from Xlib.protocol.event import ClientMessage

ANNOUNCE = 'printf "%s\\n" "$DISPLAY" "$XAUTHORITY" >.display'
"""The shell command with which the app's launcher says where its desktop is."""


class Desktop:
    def __init__(self, home: Path) -> None:
        self.home = home
        name, cookie = (home / ".display").read_text().splitlines()
        with patch.dict(os.environ, XAUTHORITY=cookie):
            self._display = Display(name)
        self._root = self._display.screen().root

    def close(self) -> None:
        self._display.close()

    def titles(self) -> list[str]:
        titles = (self._read(window, "_NET_WM_NAME") for window in self._windows())
        return [bytes(title).decode() for title in titles]

    def close_newest_window(self) -> None:
        """Ask the window manager to close the newest window, unless that is the app's first."""
        for window in self._windows()[1:][-1:]:
            kind = self._display.get_atom("_NET_CLOSE_WINDOW")
            message = ClientMessage(window=window, client_type=kind, data=(32, [0, 2, 0, 0, 0]))
            self._root.send_event(message, X.SubstructureRedirectMask)
            self._display.sync()

    def has_pop_up(self) -> bool:
        tooltip = self._display.get_atom("_NET_WM_WINDOW_TYPE_TOOLTIP")
        for window in self._root.query_tree().children:
            with suppress(XError):
                attributes = window.get_attributes()
                kinds = self._read(window, "_NET_WM_WINDOW_TYPE")
                is_shown = attributes.override_redirect and attributes.map_state == X.IsViewable
                if is_shown and kinds and tooltip not in kinds:
                    return True
        return False

    def _windows(self) -> list[Any]:
        ids = self._read(self._root, "_NET_CLIENT_LIST")
        return [self._display.create_resource_object("window", id) for id in ids]

    def _read(self, window: Any, name: str) -> Any:
        """Return a window's property, which is empty if the window has just closed."""
        with suppress(XError):
            if found := window.get_full_property(self._display.get_atom(name), X.AnyPropertyType):
                return found.value
        return ()
