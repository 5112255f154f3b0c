"""The Linux back end."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import psutil

from skfiy.host.desktop.dbus import BUS_ERRORS, accessibility_address
from skfiy.model.elements import Box
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityTree,
    AppNotResponding,
    Backend,
    DesktopApp,
    DesktopState,
    InputEvent,
    PressKey,
    RawImage,
    TypeText,
    UnsupportedOperation,
    Window,
)
from skfiy.surfaces.native.linux import actions
from skfiy.surfaces.native.linux.atspi import ANSWER_SECONDS, Bus
from skfiy.surfaces.native.linux.clipboard import Clipboard
from skfiy.surfaces.native.linux.keyboard import Keyboard
from skfiy.surfaces.native.linux.nodes import Translator
from skfiy.surfaces.native.linux.pointer import Pointer
from skfiy.surfaces.native.linux.walk import Walker
from skfiy.surfaces.native.linux.windows import Windows
from skfiy.surfaces.native.linux.x11 import Server

BUS_SECONDS = 10
KEYS_SECONDS = 10
"""How long an app has to get through keys whose keycodes are borrowed."""


async def connect() -> Backend:
    server, bus = Server(), None
    # Without the bus, apps have no trees, and the preflight has said so.
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS):
            if address := await accessibility_address(server.text(server.root, "AT_SPI_BUS")):
                bus = await Bus.connect(address)
    return Linux(server, bus)


class Linux:
    def __init__(self, server: Server, bus: Bus | None) -> None:
        self._server, self._bus = server, bus
        self._windows, self._clipboard = Windows(server), Clipboard(server)
        self._keyboard, self._pointer = Keyboard(server), Pointer(server)
        self._walkers: dict[int, Walker] = {}

    async def apps(self) -> list[DesktopApp]:
        owned = [w for w in self._windows.all() if w.pid and w.kind in ("window", "dialog")]
        one_each = {window.pid: window for window in owned}.values()
        return [app for window in one_each if (app := self._windows.app_of(window))]

    async def windows(self) -> list[Window]:
        return self._windows.all()

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        is_busy = _status(pid) in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if not (walker := await self._walker(pid)):
            own = [window for window in self._windows.all() if window.pid == pid]
            if own and not await self._is_alive(own[0]):
                raise AppNotResponding("the app does not answer")
            return AccessibilityTree([], is_busy=is_busy)
        walker.peer.stirred.clear()
        walker.reads_pages = pages
        roots, left_out = await walker.walk(limit, menus)
        toolkit = walker.peer.toolkit
        windows = [w for w in self._windows.all() if w.pid == pid] if "gtk" in toolkit else []
        nodes = [node for root in roots for node in Translator(toolkit, root, windows).nodes()]
        return AccessibilityTree(nodes, left_out, is_busy)

    async def wait(self, pid: int, seconds: float) -> bool:
        stirred = self._walkers[pid].peer.stirred if pid in self._walkers else asyncio.Event()
        with suppress(TimeoutError):
            await asyncio.wait_for(stirred.wait(), seconds)
        return stirred.is_set()

    async def perform(self, pid: int, key: str, verb: AccessibilityAction, value: str) -> None:
        if not (walker := await self._walker(pid)):
            raise UnsupportedOperation("the app has no tree")
        # GTK raises the window with it, and Qt does not say whether it worked.
        if verb == "focus" and not self._is_in_front(pid):
            raise UnsupportedOperation("only the app in front can move its focus")
        await actions.perform(walker, key, verb, value)

    async def can_post(self, window: Window, inputs: list[InputEvent]) -> bool:
        """No toolkit heeds a posted click. GTK 4 and xterm ignore posted keys too."""
        walker = self._walkers.get(window.pid)
        toolkit = walker.peer.toolkit if walker else ""
        # Qt's shortcuts work only in the active window.
        heeds = toolkit == "gtk3" or (toolkit.startswith("qt") and self._is_in_front(window.pid))
        return heeds and all(isinstance(input, PressKey | TypeText) for input in inputs)

    async def post(self, window: Window, inputs: list[InputEvent]) -> None:
        await self._deliver(window, inputs, is_real=False)

    async def send(self, window: Window | None, inputs: list[InputEvent]) -> None:
        await self._deliver(window, inputs, is_real=True)

    async def activate(self, window: Window) -> None:
        self._windows.activate(window)

    async def close(self, window: Window) -> None:
        self._windows.close(window)

    async def capture(self, window: Window | None) -> RawImage:
        return await self._windows.capture(window)

    async def desktop_state(self) -> DesktopState:
        server = self._server
        size, pointer, front = (
            server.root.get_geometry(),
            self._pointer.place,
            self._windows.front(),
        )
        server.pump()
        screen = Box(0, 0, size.width, size.height)
        return DesktopState(
            screen, pointer, front, server.user_input_count, self._clipboard.changes
        )

    async def keep_clipboard(self) -> None:
        await self._clipboard.keep()

    async def restore_clipboard(self) -> None:
        await self._clipboard.restore()

    async def release(self) -> None:
        self._keyboard.restore()

    async def _walker(self, pid: int) -> Walker | None:
        if pid not in self._walkers and self._bus and (peer := await self._bus.peer(pid)):
            self._walkers.setdefault(pid, Walker(peer))
        return self._walkers.get(pid)

    def _is_in_front(self, pid: int) -> bool:
        return bool((front := self._windows.front()) and front.pid == pid)

    async def _deliver(
        self, window: Window | None, inputs: list[InputEvent], is_real: bool
    ) -> None:
        to = None if is_real or not window else self._server.window(window.id)
        for input in inputs:
            if isinstance(input, PressKey | TypeText):
                chords = (
                    [input.chord] if isinstance(input, PressKey) else list(map(Chord, input.text))
                )
                await self._keyboard.strike(
                    chords, to, partial(self._catch_up, window, KEYS_SECONDS)
                )
            else:
                await self._pointer.use(input, partial(self._catch_up, window, 0.12))
        # What is asked on the bus next could otherwise overtake the input.
        if window:
            await self._windows.ping(window, 0.3)

    async def _catch_up(self, window: Window | None, seconds: float) -> bool:
        if not window:
            await asyncio.sleep(0.05)
            return True
        answered = await self._windows.ping(window, seconds)
        return await self._comes_to_rest(window.pid, seconds) if answered is None else answered

    async def _comes_to_rest(self, pid: int, seconds: float) -> bool:
        """For an app that takes no ping: it has handled its events once nothing wakes it."""
        deadline, last, still = time.monotonic() + seconds, None, 0
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while still < 3 and time.monotonic() < deadline:
                self._server.sync()
                await asyncio.sleep(0.004)
                now = process.num_ctx_switches()
                is_asleep = process.status() == psutil.STATUS_SLEEPING
                still, last = still + 1 if is_asleep and now == last else 0, now
            return process.status() != psutil.STATUS_STOPPED
        return False

    async def _is_alive(self, window: Window) -> bool:
        is_stopped = _status(window.pid) == psutil.STATUS_STOPPED
        return not is_stopped and await self._windows.ping(window, ANSWER_SECONDS) is not False


def _status(pid: int) -> str:
    with suppress(psutil.Error):
        return psutil.Process(pid).status()
    return ""
