"""The connection to an X server, its events, and who is using its keyboard and pointer."""

import asyncio
import math
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from Xlib import X
from Xlib.display import Display
from Xlib.error import DisplayError
from Xlib.ext import ge, xinput
from Xlib.protocol.event import ClientMessage

from skfiy.model.errors import Fault

XEvent = Any
XWindow = Any

RAW_INPUT = (xinput.RawKeyPress, xinput.RawButtonPress, xinput.RawMotion)
EXTENSIONS = ("XTEST", "XInputExtension", "XFIXES", "X-Resource")
TO_MANAGER = X.SubstructureRedirectMask | X.SubstructureNotifyMask
POLL_SECONDS = 0.002
ECHO_SECONDS = 2
"""A window manager holds a click back while it decides about the focus."""


class Server:
    def __init__(self) -> None:
        try:
            self.display = display = Display()
        except (DisplayError, OSError) as error:
            raise Fault("no_display", f"{error}.", "Check DISPLAY and XAUTHORITY.") from error
        if missing := [name for name in EXTENSIONS if not display.has_extension(name)]:
            message = f"The X server lacks the extension {missing[0]}."
            raise Fault("no_display", message, "Use --private-desktop.")
        # Windows go at any moment, and requests about them then fail.
        display.set_error_handler(lambda *_: None)
        self.root: XWindow = display.screen().root
        self.atom: Callable[[str], int] = display.get_atom
        self.listeners: list[Callable[[XEvent], None]] = [self._count_touch]
        self.user_input_count = 0
        self._ours_until = 0.0
        self._opcode = opcode = display.display.get_extension_major(xinput.extname)
        # Before version 2.1, raw events name no source, and stop while a menu is open.
        xinput.XIQueryVersion(
            display=display.display, opcode=opcode, major_version=2, minor_version=2
        )
        self.root.xinput_select_events([(xinput.AllMasterDevices, sum(1 << e for e in RAW_INPUT))])
        # GTK answers a ping to those who listen for the one, and Qt for the other.
        self.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        devices = display.xinput_query_device(xinput.AllDevices).devices
        self._synthetic = {device.deviceid for device in devices if "XTEST" in device.name}
        asyncio.get_running_loop().add_reader(display.fileno(), self.pump)

    def pump(self) -> None:
        while self.display.pending_events():
            event = self.display.next_event()
            for listener in self.listeners:
                listener(event)

    def sync(self) -> None:
        """Returns when the server has done all that was asked, and its events are handled."""
        self.display.sync()
        self.pump()

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Synthetic input at any other time is someone else's, such as a remote person's."""
        self.sync()
        self._ours_until = math.inf
        try:
            yield
        finally:
            self.sync()
            self._ours_until = time.monotonic() + ECHO_SECONDS

    async def expect(self, is_it: Callable[[XEvent], bool], seconds: float) -> XEvent | None:
        """The next such event. Ask for it just before, with no `await` in between."""
        heard: list[XEvent] = []

        def listen(event: XEvent) -> None:
            if is_it(event):
                heard.append(event)

        self.listeners.append(listen)
        deadline = time.monotonic() + seconds
        try:
            self.sync()
            while not heard and time.monotonic() < deadline:
                await asyncio.sleep(POLL_SECONDS)
                self.pump()
        finally:
            self.listeners.remove(listen)
        return heard[0] if heard else None

    def window(self, id: int) -> XWindow:
        return self.display.create_resource_object("window", id)

    def numbers(self, window: XWindow, name: str) -> Sequence[int]:
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 4096)
        return found.value if found and found.format == 32 else ()

    def text(self, window: XWindow, name: str) -> str:
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 1024)
        if not found or found.format != 8:
            return ""
        is_latin = found.property_type == self.atom("STRING")
        return bytes(found.value).decode("latin-1" if is_latin else "utf-8", errors="replace")

    def message(self, window: XWindow, kind: str, *numbers: int) -> XEvent:
        data = [*numbers, 0, 0, 0, 0, 0][:5]
        return ClientMessage(window=window, client_type=self.atom(kind), data=(32, data))

    def _count_touch(self, event: XEvent) -> None:
        is_input = event.type == ge.GenericEventCode and event.extension == self._opcode
        if is_input and event.evtype in RAW_INPUT:
            *_, source = struct.unpack_from("=HIIH", event.data)
            self.user_input_count += (
                source not in self._synthetic or time.monotonic() > self._ours_until
            )
