"""The windows of an X display: listing, raising, closing and capturing them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Literal

import psutil
from Xlib import X
from Xlib.error import XError
from Xlib.ext import composite, res

from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.surfaces.native.backend import DesktopApp, RawImage, UnsupportedOperation, Window
from skfiy.surfaces.native.linux.x11 import TO_MANAGER, Server, XEvent, XWindow

FROM_A_PAGER = 2
"""A window manager obeys a pager, where it may refuse an app that asks for the focus."""
REPAINT_SECONDS = 1.0
MODAL = "_NET_WM_STATE_MODAL"


@dataclass
class _Known:
    """What stays the same while a window exists."""

    pid: int
    top: int
    """Its ancestor below the root: the window manager's frame, or itself."""


class Windows:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._known: dict[int, _Known] = {}
        self._kept: set[int] = set()
        self._pings = count(1)
        server.listeners.append(self._forget)

    def all(self) -> list[Window]:
        server, found = self._server, []
        managed = server.numbers(server.root, "_NET_CLIENT_LIST")
        tops = server.root.query_tree().children
        server.pump()
        clients = {known.top: id for id in managed if (known := self._know(id))}
        checks = server.numbers(server.root, "_NET_SUPPORTING_WM_CHECK")
        manager = self._pid(checks[0]) if checks else None
        for top in reversed(tops):
            with suppress(XError):
                attributes = top.get_attributes()
                if attributes.map_state != X.IsViewable or attributes.win_class == X.InputOnly:
                    continue
                is_loose = top.id not in clients and attributes.override_redirect
                window = self._describe(server.window(clients.get(top.id, top.id)), top, is_loose)
                if window and (top.id in clients or window.pid != manager):
                    found.append(window)
        return found

    def front(self) -> Window | None:
        server = self._server
        with suppress(XError):
            active = server.numbers(server.root, "_NET_ACTIVE_WINDOW")
            id = active[0] if active else getattr(server.display.get_input_focus().focus, "id", 0)
            if id and id != server.root.id and (known := self._know(id)):
                return self._describe(server.window(id), server.window(known.top), False)
        return None

    def app_of(self, window: Window) -> DesktopApp | None:
        server, own = self._server, self._server.window(window.id)
        with suppress(XError, psutil.Error):
            instance, _, name = server.text(own, "WM_CLASS").rstrip("\0").partition("\0")
            program = psutil.Process(window.pid).name()
            id = server.text(own, "_GTK_APPLICATION_ID") or instance
            # GTK names the class of a script's windows after its file.
            name = instance if name.endswith(".py") else name
            return DesktopApp(window.pid, name or program, id, program)
        return None

    def activate(self, window: Window) -> None:
        server, own = self._server, self._server.window(window.id)
        if server.numbers(server.root, "_NET_SUPPORTING_WM_CHECK"):
            asking = server.message(own, "_NET_ACTIVE_WINDOW", FROM_A_PAGER, X.CurrentTime)
            server.root.send_event(asking, event_mask=TO_MANAGER)
        else:
            own.configure(stack_mode=X.Above)
            own.set_input_focus(X.RevertToParent, X.CurrentTime)
        server.sync()

    def close(self, window: Window) -> None:
        # The window manager would kill an app that does not take this message.
        if not self._tell(window, "WM_DELETE_WINDOW", X.CurrentTime):
            raise UnsupportedOperation("the window cannot be asked to close")
        self._server.sync()

    async def ping(self, window: Window, seconds: float) -> bool | None:
        """Whether the app got through all its earlier events in time. None if it cannot say."""
        stamp = next(self._pings)
        if not self._tell(window, "_NET_WM_PING", stamp, window.id):
            return None
        pong = [self._server.atom("_NET_WM_PING"), stamp, window.id]
        top = known.top if (known := self._known.get(window.id)) else window.id

        def is_answer(event: XEvent) -> bool:
            if event.type in (X.UnmapNotify, X.DestroyNotify):  # The input closed the window.
                return bool(event.window.id == top)
            return bool(event.type == X.ClientMessage and list(event.data[1][:3]) == pong)

        return await self._server.expect(is_answer, seconds) is not None

    async def capture(self, window: Window | None) -> RawImage:
        server = self._server
        own = server.window(window.id) if window else server.root
        if server.display.screen().root_depth != 24:
            raise Fault("no_display", "The display is not 24 bits deep.", "Use --private-desktop.")
        try:
            if window and window.id not in self._kept:
                await self._keep_pixels(window)
            size = own.get_geometry()
            left, right, top, bottom = self._shadow(own)
            width, height = size.width - left - right, size.height - top - bottom
            pixels = own.get_image(left, top, width, height, X.ZPixmap, 0xFFFFFFFF).data
        except XError:
            raise UnsupportedOperation("the window is no longer on screen") from None
        return RawImage(width, height, pixels, "BGRX")

    async def _keep_pixels(self, window: Window) -> None:
        """Has the server keep the window's own pixels, also where others cover it."""
        self._kept.add(window.id)
        if self._server.display.has_extension(composite.extname):
            self._server.window(window.id).composite_redirect_window(composite.RedirectAutomatic)
            self._server.sync()
            # Until the app has painted them, covered parts hold the pixels of their cover.
            if self._is_covered(window):
                await self.ping(window, REPAINT_SECONDS)
                await asyncio.sleep(0.15)

    def _is_covered(self, window: Window) -> bool:
        for other in self.all():
            if other.id == window.id:
                break
            if other.pid != window.pid:
                return True
        return False

    def _tell(self, window: Window, protocol: str, *numbers: int) -> bool:
        server, own = self._server, self._server.window(window.id)
        with suppress(XError):
            if server.atom(protocol) in server.numbers(own, "WM_PROTOCOLS"):
                own.send_event(server.message(own, "WM_PROTOCOLS", server.atom(protocol), *numbers))
                return True
        return False

    def _forget(self, event: XEvent) -> None:
        """A window gets another frame, and the next app gets the ids of the last."""
        if event.type in (X.ReparentNotify, X.DestroyNotify):
            gone = event.window.id
            self._kept -= {gone, *(id for id, known in self._known.items() if known.top == gone)}
            self._known = {id: k for id, k in self._known.items() if gone not in (id, k.top)}

    def _know(self, id: int) -> _Known | None:
        if id not in self._known:
            with suppress(XError):
                top = self._server.window(id)
                while (parent := top.query_tree().parent).id != self._server.root.id:
                    top = parent
                self._known[id] = _Known(self._pid(id), top.id)
        return self._known.get(id)

    def _pid(self, id: int) -> int:
        """As the server knows it, and not as the window claims."""
        wanted = [{"client": id, "mask": res.LocalClientPIDMask}]
        found = self._server.display.res_query_client_ids(wanted).ids
        return int(found[0].value[0]) if found and found[0].value else 0

    def _describe(self, own: XWindow, top: XWindow, is_loose: bool) -> Window | None:
        server = self._server
        types = server.numbers(own, "_NET_WM_WINDOW_TYPE")

        def is_a(*names: str) -> bool:
            return any(server.atom(f"_NET_WM_WINDOW_TYPE_{name}") in types for name in names)

        size, place = own.get_geometry(), server.root.translate_coords(own, 0, 0)
        left, right, above, below = self._shadow(own)
        box = Box(
            place.x + left, place.y + above, size.width - left - right, size.height - above - below
        )
        if is_a("DESKTOP") or box.x + box.width <= 1 or box.y + box.height <= 1:
            return None
        kind: Literal["window", "dialog", "popup", "tooltip"] = "window"
        if is_loose:
            kind = "tooltip" if is_a("TOOLTIP", "DND") else "popup"
        elif is_a("DIALOG") or server.numbers(own, "WM_TRANSIENT_FOR"):
            kind = "dialog"
        outer = top.get_geometry() if top.id != own.id else None
        is_framed = outer and not (left or above)
        frame = Box(outer.x, outer.y, outer.width, outer.height) if outer and is_framed else None
        title = server.text(own, "_NET_WM_NAME") or server.text(own, "WM_NAME")
        known = self._known.get(own.id)
        states = server.numbers(own, "_NET_WM_STATE") if kind == "dialog" else ()
        pid, is_modal = known.pid if known else self._pid(own.id), server.atom(MODAL) in states
        return Window(own.id, pid, title, box, kind, frame, is_modal)

    def _shadow(self, own: XWindow) -> tuple[int, ...]:
        """What a window that draws its own frame leaves clear: left, right, top and bottom."""
        extents = tuple(self._server.numbers(own, "_GTK_FRAME_EXTENTS"))
        return extents if len(extents) == 4 else (0, 0, 0, 0)
