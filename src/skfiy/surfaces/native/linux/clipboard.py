"""Saves the X11 clipboard, and restores it.

On X11, a process must own the clipboard and serve its contents. So restoring it starts this module
as a small program, which ends when something else is copied or the display closes.
"""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress

import msgspec
from Xlib import X
from Xlib.display import Display
from Xlib.error import ConnectionClosedError
from Xlib.ext import xfixes
from Xlib.protocol.event import SelectionNotify

from skfiy.model.errors import Fault
from skfiy.surfaces.native.linux.x11 import XEvent, XServer

ClipboardContents = dict[int, tuple[int, bytes]]
"""The type and the data of each target, which is a format that the clipboard offers."""

META_TARGETS = ("TARGETS", "MULTIPLE", "TIMESTAMP", "SAVE_TARGETS", "DELETE")
MAX_BYTES = 16 << 20
CHUNK_BYTES = 200_000
REPLY_SECONDS = 0.5
COPY_SECONDS = 3


class XClipboard:
    """The clipboard of an X display, with a counter of its changes."""

    def __init__(self, server: XServer) -> None:
        self._server, self._selection = server, server.atom("CLIPBOARD")
        self._window = server.root.create_window(
            0, 0, 1, 1, 0, 0, X.InputOnly, event_mask=X.PropertyChangeMask
        )
        self._saved: ClipboardContents = {}
        self.version = 0
        server.display.xfixes_query_version()
        server.display.xfixes_select_selection_input(
            self._window, self._selection, xfixes.XFixesSetSelectionOwnerNotifyMask
        )
        server.listeners.append(self._count_owner_change)

    async def save(self) -> None:
        self._saved, bytes_left = {}, MAX_BYTES
        skipped = set(map(self._server.atom, META_TARGETS))
        with suppress(TimeoutError):
            async with asyncio.timeout(COPY_SECONDS):
                offered = await self._request_target(self._server.atom("TARGETS"))
                for target in offered.value if offered and offered.format == 32 else ():
                    found = target not in skipped and await self._read_target(target)
                    if found and len(found[1]) <= bytes_left:
                        self._saved[target] = found
                        bytes_left -= len(found[1])

    async def restore(self) -> None:
        owner = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        output, _ = await owner.communicate(msgspec.msgpack.encode(self._saved))
        self._saved = {}
        if not output:
            raise Fault("driver_failed", "The clipboard could not be put back.", "Copy it again.")

    async def _request_target(self, target: int) -> XEvent | None:
        self._window.convert_selection(self._selection, target, self._selection, X.CurrentTime)
        reply = await self._server.wait_for_event(
            lambda event: event.type == X.SelectionNotify and event.target == target, REPLY_SECONDS
        )
        return self._take_selection_property() if reply and reply.property else None

    def _take_selection_property(self) -> XEvent | None:
        return self._window.get_property(
            self._selection, X.AnyPropertyType, 0, MAX_BYTES // 4, True
        )

    async def _read_target(self, target: int) -> tuple[int, bytes] | None:
        found = await self._request_target(target)
        if not found or found.property_type != self._server.atom("INCR"):
            return (found.property_type, found.value) if found and found.format == 8 else None
        # Large contents arrive in chunks. The owner sends each when the last has been taken.
        data = bytearray()
        while len(data) <= MAX_BYTES:
            if not (chunk := self._take_selection_property()):
                await asyncio.sleep(0.002)
            elif chunk.format == 8 and chunk.value:
                data += chunk.value
            else:
                return chunk.property_type, bytes(data)
        return None

    def _count_owner_change(self, event: XEvent) -> None:
        kind = self._server.display.extension_event.SetSelectionOwnerNotify
        if (event.type, getattr(event, "sub_code", None)) == kind:
            self.version += 1


def serve_clipboard(contents: ClipboardContents) -> None:
    """Owns the clipboard, and serves these contents until another program takes it over."""
    display = Display()
    display.set_error_handler(lambda *_: None)
    name = display.get_atom("CLIPBOARD")
    owner = display.screen().root.create_window(0, 0, 1, 1, 0, 0, X.InputOnly)
    owner.set_selection_owner(name, X.CurrentTime)
    display.sync()
    print("held", flush=True)
    # An empty clipboard needs no owner. Otherwise, forking lets the owner outlive the worker.
    if not contents or os.fork():
        os._exit(0)
    os.close(1)
    with suppress(ConnectionClosedError):
        while (event := display.next_event()).type != X.SelectionClear:
            if event.type == X.SelectionRequest:
                _answer_paste(display, event, contents)


def _answer_paste(display: Display, request: XEvent, contents: ClipboardContents) -> None:
    requestor, property_name = request.requestor, request.property or request.target
    targets = display.get_atom("TARGETS")
    if request.target == targets:
        requestor.change_property(property_name, display.get_atom("ATOM"), 32, [targets, *contents])
    elif request.target in contents:
        kind, data = contents[request.target]
        for start in range(0, len(data) or 1, CHUNK_BYTES):
            mode = X.PropModeAppend if start else X.PropModeReplace
            chunk = data[start : start + CHUNK_BYTES]
            requestor.change_property(property_name, kind, 8, chunk, mode)
    else:
        property_name = X.NONE
    fields = {"selection": request.selection, "target": request.target, "property": property_name}
    requestor.send_event(SelectionNotify(time=request.time, requestor=requestor, **fields))
    display.flush()


if __name__ == "__main__":
    serve_clipboard(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=ClipboardContents))
