"""The connection to an X server, and that server's windows."""

import asyncio
import math
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import psutil
from Xlib import X
from Xlib.display import Display
from Xlib.error import DisplayError, XError
from Xlib.ext import composite, ge, res, xinput
from Xlib.protocol.event import ClientMessage

from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.surfaces.native.backend import (
    DesktopApp,
    RawImage,
    UnsuitableDisplay,
    UnsupportedOperation,
    Window,
    WindowKind,
)

XEvent = Any
XWindow = Any
RAW_INPUT = (xinput.RawKeyPress, xinput.RawButtonPress, xinput.RawMotion)
EXTENSIONS = ("XTEST", "XInputExtension", "XFIXES", "X-Resource")
WINDOW_MANAGER_MASK = X.SubstructureRedirectMask | X.SubstructureNotifyMask
POLL_SECONDS = 0.002
OWN_INPUT_SECONDS = 2
"""skfiy's own input can arrive this late, as a window manager delays a click to set the focus."""
SOURCE_PAGER = 2
"""A window manager obeys a pager's request for the focus, while it may refuse an app's."""
REPAINT_SECONDS = 1.0


class XServer:
    """A connection to an X server. It dispatches events, and counts a person's input."""

    def __init__(self) -> None:
        try:
            self.display = display = Display()
        except (DisplayError, OSError) as error:
            raise Fault("no_display", f"{error}.", "Check DISPLAY and XAUTHORITY.") from error
        if missing := [name for name in EXTENSIONS if not display.has_extension(name)]:
            message = f"The X server lacks the extension {missing[0]}."
            raise UnsuitableDisplay("no_display", message)
        # A window can be destroyed at any moment, and requests about it then fail.
        display.set_error_handler(lambda *_: None)
        self.root: XWindow = display.screen().root
        self.atom: Callable[[str], int] = display.get_atom
        self.listeners: list[Callable[[XEvent], None]] = [self._count_user_input]
        self.user_input_count = 0
        self._own_input_until = 0.0
        self._opcode = opcode = display.display.get_extension_major(xinput.extname)
        # Before version 2.1, raw events name no source, and stop while a menu is open.
        xinput.XIQueryVersion(
            display=display.display, opcode=opcode, major_version=2, minor_version=2
        )
        self.root.xinput_select_events([(xinput.AllMasterDevices, sum(1 << e for e in RAW_INPUT))])
        # GTK sends its reply to a ping with one of these masks, and Qt with the other.
        self.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        devices = display.xinput_query_device(xinput.AllDevices).devices
        self._xtest_devices = {device.deviceid for device in devices if "XTEST" in device.name}
        asyncio.get_running_loop().add_reader(display.fileno(), self.dispatch_events)

    def dispatch_events(self) -> None:
        while self.display.pending_events():
            event = self.display.next_event()
            for listener in self.listeners:
                listener(event)

    def sync(self) -> None:
        """Waits until the server has processed all requests, then dispatches its events."""
        self.display.sync()
        self.dispatch_events()

    @contextmanager
    def own_input(self) -> Iterator[None]:
        """Marks synthetic input as skfiy's own. Any other may be from a remote desktop's user."""
        self.sync()
        self._own_input_until = math.inf
        try:
            yield
        finally:
            self.sync()
            self._own_input_until = time.monotonic() + OWN_INPUT_SECONDS

    async def wait_for_event(
        self, matches: Callable[[XEvent], bool], seconds: float
    ) -> XEvent | None:
        """Waits for a matching X event. No `await` may come between its request and this call."""
        matched: list[XEvent] = []

        def listen(event: XEvent) -> None:
            if matches(event):
                matched.append(event)

        self.listeners.append(listen)
        deadline = time.monotonic() + seconds
        try:
            self.sync()
            while not matched and time.monotonic() < deadline:
                await asyncio.sleep(POLL_SECONDS)
                self.dispatch_events()
        finally:
            self.listeners.remove(listen)
        return matched[0] if matched else None

    def window(self, id: int) -> XWindow:
        return self.display.create_resource_object("window", id)

    def number_property(self, window: XWindow, name: str) -> Sequence[int]:
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 4096)
        return found.value if found and found.format == 32 else ()

    def text_property(self, window: XWindow, name: str) -> str:
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 1024)
        if not found or found.format != 8:
            return ""
        is_latin = found.property_type == self.atom("STRING")
        return bytes(found.value).decode("latin-1" if is_latin else "utf-8", errors="replace")

    def client_message(self, window: XWindow, kind: str, *values: int) -> XEvent:
        data = [*values, 0, 0, 0, 0, 0][:5]
        return ClientMessage(window=window, client_type=self.atom(kind), data=(32, data))

    def _count_user_input(self, event: XEvent) -> None:
        is_input = event.type == ge.GenericEventCode and event.extension == self._opcode
        if is_input and event.evtype in RAW_INPUT:
            *_, source = struct.unpack_from("=HIIH", event.data)
            if source not in self._xtest_devices or time.monotonic() > self._own_input_until:
                self.user_input_count += 1


@dataclass
class _WindowInfo:
    """The facts about a window that do not change while it exists."""

    pid: int
    top: int
    """The id of the window manager's frame around the window, or its own id if it has none."""


class XWindows:
    """Lists, raises, closes and captures the windows of an X display."""

    def __init__(self, server: XServer) -> None:
        self._server = server
        self._info: dict[int, _WindowInfo] = {}
        self._redirected: set[int] = set()
        self._pings = count(1)
        server.listeners.append(self._forget_stale_window)

    def all(self) -> list[Window]:
        """Lists the visible windows, topmost first, without the window manager's own."""
        server, found = self._server, []
        managed = server.number_property(server.root, "_NET_CLIENT_LIST")
        top_levels = server.root.query_tree().children
        server.dispatch_events()
        clients = {info.top: id for id in managed if (info := self._window_info(id))}
        checks = server.number_property(server.root, "_NET_SUPPORTING_WM_CHECK")
        manager = self._owner_pid(checks[0]) if checks else None
        for top in reversed(top_levels):
            with suppress(XError):
                attributes = top.get_attributes()
                if attributes.map_state != X.IsViewable or attributes.win_class == X.InputOnly:
                    continue
                is_unmanaged = top.id not in clients and attributes.override_redirect
                client = server.window(clients.get(top.id, top.id))
                window = self._describe_window(client, top, is_unmanaged)
                if window and (top.id in clients or window.pid != manager):
                    found.append(window)
        return found

    def front(self) -> Window | None:
        server = self._server
        with suppress(XError):
            active = server.number_property(server.root, "_NET_ACTIVE_WINDOW")
            id = active[0] if active else getattr(server.display.get_input_focus().focus, "id", 0)
            if id and id != server.root.id and (info := self._window_info(id)):
                return self._describe_window(server.window(id), server.window(info.top), False)
        return None

    def app_of(self, window: Window) -> DesktopApp | None:
        server, x_window = self._server, self._server.window(window.id)
        with suppress(XError, psutil.Error):
            window_class = server.text_property(x_window, "WM_CLASS")
            instance, _, name = window_class.rstrip("\0").partition("\0")
            program = psutil.Process(window.pid).name()
            id = server.text_property(x_window, "_GTK_APPLICATION_ID") or instance
            # GTK names the class of a script's windows after its file.
            name = instance if name.endswith(".py") else name
            return DesktopApp(window.pid, name or program, id, program)
        return None

    def activate(self, window: Window) -> None:
        server, x_window = self._server, self._server.window(window.id)
        if server.number_property(server.root, "_NET_SUPPORTING_WM_CHECK"):
            request = server.client_message(
                x_window, "_NET_ACTIVE_WINDOW", SOURCE_PAGER, X.CurrentTime
            )
            server.root.send_event(request, event_mask=WINDOW_MANAGER_MASK)
        else:
            x_window.configure(stack_mode=X.Above)
            x_window.set_input_focus(X.RevertToParent, X.CurrentTime)
        server.sync()

    def close(self, window: Window) -> None:
        # This goes straight to the app, as the window manager would kill one that ignores it.
        if not self._send_protocol_message(window, "WM_DELETE_WINDOW", X.CurrentTime):
            raise UnsupportedOperation("the window cannot be asked to close")
        self._server.sync()

    async def ping(self, window: Window, seconds: float) -> bool | None:
        """Tells whether the app handled all its events in time, or None if it takes no pings."""
        serial = next(self._pings)
        if not self._send_protocol_message(window, "_NET_WM_PING", serial, window.id):
            return None
        pong = [self._server.atom("_NET_WM_PING"), serial, window.id]
        top = info.top if (info := self._info.get(window.id)) else window.id

        def is_reply(event: XEvent) -> bool:
            if event.type in (X.UnmapNotify, X.DestroyNotify):  # The input closed the window.
                return bool(event.window.id == top)
            return bool(event.type == X.ClientMessage and list(event.data[1][:3]) == pong)

        return await self._server.wait_for_event(is_reply, seconds) is not None

    async def capture(self, window: Window | None) -> RawImage:
        server = self._server
        x_window = server.window(window.id) if window else server.root
        if server.display.screen().root_depth != 24:
            raise UnsuitableDisplay("no_display", "The display is not 24 bits deep.")
        try:
            if window and window.id not in self._redirected:
                await self._redirect_offscreen(window)
            size = x_window.get_geometry()
            left, right, top, bottom = self._shadow_extents(x_window)
            width, height = size.width - left - right, size.height - top - bottom
            pixels = x_window.get_image(left, top, width, height, X.ZPixmap, 0xFFFFFFFF).data
        except XError:
            raise UnsupportedOperation("the window is no longer on screen") from None
        return RawImage(width, height, pixels, "BGRX")

    async def _redirect_offscreen(self, window: Window) -> None:
        """Makes the server keep the window's pixels off screen, so covered parts can be read."""
        self._redirected.add(window.id)
        if self._server.display.has_extension(composite.extname):
            self._server.window(window.id).composite_redirect_window(composite.RedirectAutomatic)
            self._server.sync()
            # Until the app has painted them, covered parts contain the other window's pixels.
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

    def _send_protocol_message(self, window: Window, protocol: str, *values: int) -> bool:
        """Sends a `WM_PROTOCOLS` message. Returns False if the window does not support it."""
        server, x_window = self._server, self._server.window(window.id)
        with suppress(XError):
            if server.atom(protocol) in server.number_property(x_window, "WM_PROTOCOLS"):
                x_window.send_event(
                    server.client_message(x_window, "WM_PROTOCOLS", server.atom(protocol), *values)
                )
                return True
        return False

    def _forget_stale_window(self, event: XEvent) -> None:
        """Drops cached facts, since a window can get a new frame and its id can be reused."""
        if event.type in (X.ReparentNotify, X.DestroyNotify):
            gone = event.window.id
            self._redirected -= {gone, *(id for id, info in self._info.items() if info.top == gone)}
            self._info = {id: k for id, k in self._info.items() if gone not in (id, k.top)}

    def _window_info(self, id: int) -> _WindowInfo | None:
        if id not in self._info:
            with suppress(XError):
                top = self._server.window(id)
                while (parent := top.query_tree().parent).id != self._server.root.id:
                    top = parent
                self._info[id] = _WindowInfo(self._owner_pid(id), top.id)
        return self._info.get(id)

    def _owner_pid(self, id: int) -> int:
        """Returns the owner's process id from the server, since the window's own claim may lie."""
        wanted = [{"client": id, "mask": res.LocalClientPIDMask}]
        found = self._server.display.res_query_client_ids(wanted).ids
        return int(found[0].value[0]) if found and found[0].value else 0

    def _describe_window(
        self, x_window: XWindow, top: XWindow, is_unmanaged: bool
    ) -> Window | None:
        server = self._server
        types = server.number_property(x_window, "_NET_WM_WINDOW_TYPE")

        def has_type(*names: str) -> bool:
            return any(server.atom(f"_NET_WM_WINDOW_TYPE_{name}") in types for name in names)

        size, origin = x_window.get_geometry(), server.root.translate_coords(x_window, 0, 0)
        left, right, above, below = self._shadow_extents(x_window)
        width, height = size.width - left - right, size.height - above - below
        box = Box(origin.x + left, origin.y + above, width, height)
        if has_type("DESKTOP") or box.x + box.width <= 1 or box.y + box.height <= 1:
            return None
        kind: WindowKind = "window"
        if is_unmanaged:
            kind = "tooltip" if has_type("TOOLTIP", "DND") else "popup"
        elif has_type("DIALOG") or server.number_property(x_window, "WM_TRANSIENT_FOR"):
            kind = "dialog"
        outer = top.get_geometry() if top.id != x_window.id else None
        is_framed = outer and not (left or above)
        frame = Box(outer.x, outer.y, outer.width, outer.height) if outer and is_framed else None
        title = server.text_property(x_window, "_NET_WM_NAME")
        title = title or server.text_property(x_window, "WM_NAME")
        info = self._info.get(x_window.id)
        states = server.number_property(x_window, "_NET_WM_STATE") if kind == "dialog" else ()
        pid = info.pid if info else self._owner_pid(x_window.id)
        is_modal = server.atom("_NET_WM_STATE_MODAL") in states
        return Window(x_window.id, pid, title, box, kind, frame, is_modal)

    def _shadow_extents(self, x_window: XWindow) -> tuple[int, ...]:
        """Returns the left, right, top and bottom margins of a window that draws its own shadow."""
        extents = tuple(self._server.number_property(x_window, "_GTK_FRAME_EXTENTS"))
        return extents if len(extents) == 4 else (0, 0, 0, 0)
