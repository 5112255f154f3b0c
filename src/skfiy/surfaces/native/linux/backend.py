"""The Linux backend, and its accessibility actions."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import psutil
from dbus_fast import Variant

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
    centre,
    contains,
)
from skfiy.surfaces.native.linux.atspi import (
    PROPERTIES,
    REPLY_SECONDS,
    AtspiBus,
    DBusCall,
    get_property,
)
from skfiy.surfaces.native.linux.clipboard import XClipboard
from skfiy.surfaces.native.linux.input import XKeyboard, XPointer
from skfiy.surfaces.native.linux.nodes import LISTS, MENU_ITEMS, AtspiElement, NodeBuilder
from skfiy.surfaces.native.linux.tree import TreeReader
from skfiy.surfaces.native.linux.x11 import XServer, XWindows

MAX_PAGES = 200
LAYOUT_SECONDS = 0.02
LAYOUT_POLLS = 25
BUS_SECONDS = 10
KEYS_SECONDS = 10
"""The time that an app gets to handle keys whose keycodes are remapped."""


async def connect() -> Backend:
    server, bus = XServer(), None
    # Without the bus, apps have no trees. The preflight check has already reported that.
    with suppress(*BUS_ERRORS):
        async with asyncio.timeout(BUS_SECONDS):
            announced = server.text_property(server.root, "AT_SPI_BUS")
            if address := await accessibility_address(announced):
                bus = await AtspiBus.connect(address)
    return LinuxBackend(server, bus)


class LinuxBackend:
    """Implements `Backend` with X11 and AT-SPI."""

    def __init__(self, server: XServer, bus: AtspiBus | None) -> None:
        self._server, self._bus = server, bus
        self._windows, self._clipboard = XWindows(server), XClipboard(server)
        self._keyboard, self._pointer = XKeyboard(server), XPointer(server)
        self._readers: dict[int, TreeReader] = {}

    async def apps(self) -> list[DesktopApp]:
        owned = [w for w in self._windows.all() if w.pid and w.kind in ("window", "dialog")]
        window_by_pid = {window.pid: window for window in owned}
        return [app for window in window_by_pid.values() if (app := self._windows.app_of(window))]

    async def windows(self) -> list[Window]:
        return self._windows.all()

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        is_busy = _process_status(pid) in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if not (reader := await self._tree_reader(pid)):
            app_windows = [window for window in self._windows.all() if window.pid == pid]
            if app_windows and not await self._is_responsive(app_windows[0]):
                raise AppNotResponding("the app does not answer")
            return AccessibilityTree([], is_busy=is_busy)
        reader.peer.changed.clear()
        reader.reads_pages = pages
        roots, left_out = await reader.read(limit, menus)
        toolkit = reader.peer.toolkit
        windows = [w for w in self._windows.all() if w.pid == pid] if "gtk" in toolkit else []
        nodes = [node for root in roots for node in NodeBuilder(toolkit, root, windows).nodes()]
        return AccessibilityTree(nodes, left_out, is_busy)

    async def wait_for_change(self, pid: int, seconds: float) -> bool:
        changed = self._readers[pid].peer.changed if pid in self._readers else asyncio.Event()
        with suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), seconds)
        return changed.is_set()

    async def perform(self, pid: int, key: str, action: AccessibilityAction, value: str) -> None:
        if not (reader := await self._tree_reader(pid)):
            raise UnsupportedOperation("the app has no tree")
        # GTK would raise the window to focus an element, and Qt does not report a failure.
        if action == "focus" and not self._is_in_front(pid):
            raise UnsupportedOperation("only the app in front can move its focus")
        await _perform_action(reader, key, action, value)

    async def can_post(self, window: Window, events: list[InputEvent]) -> bool:
        """Only GTK 3 and Qt accept posted keys, and no toolkit accepts a posted click."""
        reader = self._readers.get(window.pid)
        toolkit = reader.peer.toolkit if reader else ""
        # Qt's shortcuts work only in the active window.
        is_active_qt = toolkit.startswith("qt") and self._is_in_front(window.pid)
        accepts_keys = toolkit == "gtk3" or is_active_qt
        return accepts_keys and all(isinstance(event, PressKey | TypeText) for event in events)

    async def post(self, window: Window, events: list[InputEvent]) -> None:
        await self._send_events(window, events, is_real=False)

    async def send(self, window: Window | None, events: list[InputEvent]) -> None:
        await self._send_events(window, events, is_real=True)

    async def activate(self, window: Window) -> None:
        self._windows.activate(window)

    async def close(self, window: Window) -> None:
        self._windows.close(window)

    async def capture(self, window: Window | None) -> RawImage:
        return await self._windows.capture(window)

    async def desktop_state(self) -> DesktopState:
        server = self._server
        size = server.root.get_geometry()
        pointer, front = self._pointer.position, self._windows.front()
        server.dispatch_events()
        screen = Box(0, 0, size.width, size.height)
        version = self._clipboard.version
        return DesktopState(screen, pointer, front, server.user_input_count, version)

    async def save_clipboard(self) -> None:
        await self._clipboard.save()

    async def restore_clipboard(self) -> None:
        await self._clipboard.restore()

    async def release(self) -> None:
        self._keyboard.restore_keymap()

    async def _tree_reader(self, pid: int) -> TreeReader | None:
        if pid not in self._readers and self._bus and (peer := await self._bus.peer(pid)):
            self._readers.setdefault(pid, TreeReader(peer))
        return self._readers.get(pid)

    def _is_in_front(self, pid: int) -> bool:
        return bool((front := self._windows.front()) and front.pid == pid)

    async def _send_events(
        self, window: Window | None, events: list[InputEvent], is_real: bool
    ) -> None:
        x_window = None if is_real or not window else self._server.window(window.id)
        wait_for_keys = partial(self._wait_until_handled, window, KEYS_SECONDS)
        for event in events:
            if isinstance(event, PressKey):
                await self._keyboard.press_keys([event.chord], x_window, wait_for_keys)
            elif isinstance(event, TypeText):
                chords = [Chord(character) for character in event.text]
                await self._keyboard.press_keys(chords, x_window, wait_for_keys)
            else:
                await self._pointer.send(event, partial(self._wait_until_handled, window, 0.12))
        # The next call on the accessibility bus could otherwise overtake the input.
        if window:
            await self._windows.ping(window, 0.3)

    async def _wait_until_handled(self, window: Window | None, seconds: float) -> bool:
        """Waits for the app to handle its events. Returns False if it seems to be frozen."""
        if not window:
            await asyncio.sleep(0.05)
            return True
        answered = await self._windows.ping(window, seconds)
        return await self._wait_until_idle(window.pid, seconds) if answered is None else answered

    async def _wait_until_idle(self, pid: int, seconds: float) -> bool:
        """Waits until the process stays asleep. This is for an app that does not answer pings."""
        deadline = time.monotonic() + seconds
        last_switches, idle_polls = None, 0
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while idle_polls < 3 and time.monotonic() < deadline:
                self._server.sync()
                await asyncio.sleep(0.004)
                switches = process.num_ctx_switches()
                is_asleep = process.status() == psutil.STATUS_SLEEPING
                idle_polls = idle_polls + 1 if is_asleep and switches == last_switches else 0
                last_switches = switches
            return process.status() != psutil.STATUS_STOPPED
        return False

    async def _is_responsive(self, window: Window) -> bool:
        is_stopped = _process_status(window.pid) == psutil.STATUS_STOPPED
        return not is_stopped and await self._windows.ping(window, REPLY_SECONDS) is not False


async def _perform_action(
    reader: TreeReader, key: str, action: AccessibilityAction, value: str
) -> None:
    peer, path = reader.peer, key.partition(" ")[0]
    if not (element := reader.elements.get(path)) or element.static.key != key:
        raise UnsupportedOperation("the element is gone")
    match action:
        case "press":
            await _press(reader, element)
        case "focus":
            if not (await peer.call(DBusCall(path, "Component", "GrabFocus")))[0]:
                raise UnsupportedOperation("it does not take the focus when asked")
        case "select":
            await _select_element(reader, element)
        case "set" if "Value" in element.static.interfaces:
            await peer.send_action(_set_value_call(path, float(value)))
        case "set":
            await peer.send_action(DBusCall(path, "EditableText", "SetTextContents", "s", (value,)))
        case "reveal":
            await _scroll_into_view(reader, element)
        case "seek":
            await reader.seek(element, value)


async def _press(reader: TreeReader, element: AtspiElement) -> None:
    peer, pressed = reader.peer, [element]
    if element.is_hidden and peer.toolkit == "gtk3":
        reader.is_focus_unreported = True
    is_command = element.static.role in MENU_ITEMS and not element.properties.get("children")
    if peer.toolkit.startswith("qt") and is_command and not element.is_hidden:
        # Qt would leave the menus open. Pressing what opened them closes them.
        pressed[:0] = [each for each in element.ancestors() if each.static.role == "menuitem"]
    for each in pressed:
        await peer.send_action(DBusCall(each.path, "Action", "DoAction", "i", (0,)))


async def _select_element(reader: TreeReader, element: AtspiElement) -> None:
    peer = reader.peer
    parent, *outer = element.ancestors()
    [index] = await peer.call(DBusCall(element.path, "Accessible", "GetIndexInParent"))
    if index is None or index < 0:
        raise UnsupportedOperation("the element is gone")
    if outer and outer[0].static.role == "combobox":
        parent = outer[0]
    await peer.send_action(DBusCall(parent.path, "Selection", "SelectChild", "i", (index,)))


async def _scroll_into_view(reader: TreeReader, element: AtspiElement) -> None:
    """Moves the scroll bar until the element is in view. GTK and Qt do not do that on request."""
    peer = reader.peer
    viewport, bar = _find_scroll_bar(element)
    names = ("CurrentValue", "MinimumValue", "MaximumValue")
    calls = [get_property(bar.path, "Value", name) for name in names]
    start, minimum, maximum = await peer.call(*calls)
    if start is None or minimum is None or maximum is None:
        raise UnsupportedOperation("its scroll bar is gone")
    # In both toolkits, the value of a scroll area's bar is in pixels.
    if (y := _estimate_y(element)) is not None:
        likely = start + y - centre(viewport).y
    else:
        likely = minimum + (maximum - minimum) * _place_in_list(element)
    pages = range(int(minimum), int(maximum) + 1, max(1, int(viewport.height / 2)))
    positions = sorted([likely, maximum, *pages], key=lambda position: abs(position - likely))
    for position in positions[:MAX_PAGES]:
        await peer.call(_set_value_call(bar.path, max(minimum, min(maximum, position))))
        # GTK 4 moves its widgets only for the next frame.
        polls = 1 if peer.toolkit != "gtk4" else LAYOUT_POLLS if position == likely else 2
        for poll in range(polls):
            await asyncio.sleep(LAYOUT_SECONDS if poll else 0)
            [bounds] = await peer.call(reader.extents_call(element.path))
            box = Box(*bounds or (0, 0, 0, 0))
            if box.height <= 0 or not contains(viewport, centre(box)):
                continue
            may_be_stale = peer.toolkit == "gtk4" and not element.box
            if not may_be_stale or all(await reader.are_at((element, box))):
                return
    await peer.call(_set_value_call(bar.path, start))
    raise UnsupportedOperation("scrolling does not bring it into view")


def _estimate_y(element: AtspiElement) -> float | None:
    """Returns where the element lies. A row without a box is placed by the rows that have one."""
    if element.box:
        return centre(element.box).y
    for row in (element, *element.ancestors()):
        if row.parent and row.parent.static.role in LISTS:
            siblings = (each for each in row.parent.children if each.static.role == row.static.role)
            shown = [(each.index, centre(each.box).y) for each in siblings if each.box]
            if len(shown) > 1:
                (first, top), (last, bottom) = shown[0], shown[-1]
                return top + (row.index - first) * (bottom - top) / (last - first)
    return None


def _place_in_list(element: AtspiElement) -> float:
    """Returns how far down its list the element's row is, from 0 to 1."""
    for each in (element, *element.ancestors()):
        if each.parent and (total := each.parent.properties.get("count")):
            return float(each.index / max(1, total - 1))
    return 0


def _find_scroll_bar(element: AtspiElement) -> tuple[Box, AtspiElement]:
    """Returns the viewport around the element, and that viewport's vertical scroll bar."""
    for ancestor in element.ancestors():
        # A Qt list has a scroll bar of its own, which is not in the tree.
        view, box = ancestor.box, element.box
        if ancestor.static.role in LISTS and view and box and not contains(view, centre(box)):
            break
        # Qt wraps the bar in a container. GTK 4 has the value in the bar's child.
        for outer in ancestor.children:
            for bar in (outer, *outer.children):
                is_bar = "scrollbar" in (outer.static.role, bar.static.role)
                is_vertical = bar.box and bar.box.height > bar.box.width
                if is_bar and is_vertical and "Value" in bar.static.interfaces and ancestor.box:
                    return ancestor.box, bar
    raise UnsupportedOperation("it has no scroll bar")


def _set_value_call(path: str, number: float) -> DBusCall:
    body = ("org.a11y.atspi.Value", "CurrentValue", Variant("d", float(number)))
    return DBusCall(path, PROPERTIES, "Set", "ssv", body)


def _process_status(pid: int) -> str:
    with suppress(psutil.Error):
        return psutil.Process(pid).status()
    return ""
