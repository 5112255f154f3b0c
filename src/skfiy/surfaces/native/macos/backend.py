"""The macOS backend, with its windows, apps and clipboard."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import AppKit
import objc
import psutil
import Quartz
from msgspec.structs import replace

from skfiy.host.desktop.macos import capture_display, capture_window, displays
from skfiy.host.processes import PROCESS_ERRORS
from skfiy.model.activity import PET_MODULE
from skfiy.model.elements import Box, Point
from skfiy.model.errors import Fault
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityNode,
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
    WindowKind,
)
from skfiy.surfaces.native.macos import ax
from skfiy.surfaces.native.macos.accessibility import MESSAGE_SECONDS, Xa11yClient, call_in_thread
from skfiy.surfaces.native.macos.events import EventFactory, UserInputCounter, pause_after
from skfiy.surfaces.native.macos.layout import DisplayLayout

ClipboardItems = list[dict[str, bytes]]
"""The items on the pasteboard, each as its data by type."""
# Electron builds its tree only for a client that sets this.
MANUAL_ACCESSIBILITY = "AXManualAccessibility"
SELECT_ALL = PressKey(Chord("a", ("Meta",)))
TO_END = PressKey(Chord("End")), PressKey(Chord("End", ("Meta",)))
# A pet that skfiy 0.1.0 started has the second name, and keeps running through an upgrade.
PET_MODULES = {PET_MODULE, "skfiy.fronts.pet"}


async def connect() -> Backend:
    ax.set_message_timeout(MESSAGE_SECONDS)
    return MacBackend()


class MacBackend:
    """Implements `Backend` with Quartz, AppKit and the accessibility API."""

    def __init__(self) -> None:
        self._accessibility, self._event_factory = Xa11yClient(), EventFactory()
        self._user_input = UserInputCounter()
        self._must_disable_tree: dict[int, bool] = {}
        """For each app that was asked for its tree, whether this backend turned that tree on."""
        self._window_frames: dict[int, list[tuple[str, Box]]] = {}
        self._menu_keys: dict[Any, str] = {}
        self._saved_clipboard: ClipboardItems | None = None

    async def apps(self) -> list[DesktopApp]:
        # The only window of an app in the menu bar may be at the level of a menu.
        return _apps_of(w.pid for w in _windows_on_screen(_layout()) if w.kind != "tooltip")

    async def windows(self) -> list[Window]:
        layout = _layout()
        return [
            replace(window, kind=self._kind_in_tree(window), box=layout.from_mac(window.box))
            for window in _windows_on_screen(layout)
        ]

    def _kind_in_tree(self, window: Window) -> WindowKind:
        """Tells a sheet from a window, and a panel from a menu, by the app's latest tree."""
        for role, box in self._window_frames.get(window.pid, ()):
            if ax.is_same_frame(box, window.box):
                if role == "dialog":
                    return "dialog"
                if window.kind == "popup":
                    return "window"
        return window.kind

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        # An app that is still starting may not answer yet. The next call detects a frozen one.
        with suppress(AppNotResponding):
            await call_in_thread(partial(self._enable_accessibility_tree, pid))
        tree = await self._accessibility.tree(pid, limit, menus, pages)
        self._window_frames[pid] = [
            (n.role, n.box) for n in tree.nodes if n.role in ("window", "dialog") and n.box
        ]
        if not tree.nodes:
            return tree
        await call_in_thread(partial(ax.correct_switches_and_fields, pid, tree.nodes))
        await call_in_thread(partial(ax.add_focus_and_defaults, pid, tree.nodes))
        found: list[tuple[AccessibilityNode, Any]] = await call_in_thread(
            lambda: list(ax.menu_nodes(pid, menus))
        )
        room = max(0, limit - len(tree.nodes))
        for node, element in found[:room]:
            # The menu bar belongs to no window, so only a stable key can identify its items.
            node.key = self._menu_keys.setdefault(element, f"menu {len(self._menu_keys)}")
            press = partial(_press_menu_item, element)
            tree.nodes.append(self._accessibility.register(node, press))
        tree.left_out += len(found[room:])
        layout = _layout()
        for node in tree.nodes:
            node.box = node.box and layout.from_mac(node.box)
        return tree

    async def wait_for_change(self, pid: int, seconds: float) -> bool:
        return await self._accessibility.wait_for_change(pid, seconds)

    async def perform(self, pid: int, key: str, action: AccessibilityAction, value: str) -> None:
        await self._accessibility.perform(key, action, value)

    async def can_post(self, window: Window, events: list[InputEvent]) -> bool:
        """Most views ignore a posted click, and an app in the background ignores shortcuts."""
        if not all(isinstance(event, PressKey | TypeText) for event in events):
            return False
        is_shortcut = any(
            isinstance(event, PressKey) and "Meta" in event.chord.modifiers and len(events) == 1
            for event in events
        )
        if is_shortcut and _front_pid() != window.pid:
            return False
        return await call_in_thread(
            partial(ax.accepts_posted_keys, _layout().window_to_mac(window))
        )

    async def post(self, window: Window, events: list[InputEvent]) -> None:
        if len(events) > 1 and events[0] in (SELECT_ALL, *TO_END):
            # These shortcuts go through the Edit menu, which is disabled in the background.
            selects_all = events[0] == SELECT_ALL
            await call_in_thread(partial(ax.select_focused_text, window.pid, selects_all))
            events = events[1:]
        await self._send_events(events, partial(Quartz.CGEventPostToPid, window.pid), lambda: True)

    async def send(self, window: Window | None, events: list[InputEvent]) -> None:
        user_input = self._user_input
        events = _translate_end_key(list(map(_layout().event_to_mac, events)))
        before = user_input.user_input_count, _front_pid()

        def is_undisturbed() -> bool:
            return (user_input.user_input_count, _front_pid()) == before

        # The rest of a text must not land where the person, or another app, has put the focus.
        has_text = any(isinstance(event, TypeText) for event in events)
        post = partial(Quartz.CGEventPost, Quartz.kCGHIDEventTap)
        await self._send_events(events, post, is_undisturbed if has_text else lambda: True)

    async def activate(self, window: Window) -> None:
        await call_in_thread(partial(_activate_window, _layout().window_to_mac(window)))

    async def close(self, window: Window) -> None:
        await call_in_thread(partial(_close_window, _layout().window_to_mac(window)))

    async def capture(self, window: Window | None) -> RawImage:
        layout = _layout()
        try:
            if window:
                picture = await capture_window(window.id, window.box)
            else:
                shown = layout.displays.items()
                picture = layout.join({id: await capture_display(id, box) for id, box in shown})
        except Fault:
            # A step can close a window between its being listed and its being captured.
            if window and all(each.id != window.id for each in _windows_on_screen(layout)):
                raise UnsupportedOperation("the window is no longer on screen") from None
            raise
        return RawImage(picture.width, picture.height, picture.tobytes())

    async def desktop_state(self) -> DesktopState:
        pid = _front_pid()
        windows = await self.windows()
        front = next((w for w in windows if w.pid == pid and w.kind in ("window", "dialog")), None)
        layout, input_count = _layout(), self._user_input.user_input_count
        pointer = layout.from_mac(_pointer_position())
        return DesktopState(layout.screen, pointer, front, input_count, _clipboard_version())

    async def save_clipboard(self) -> None:
        self._saved_clipboard = read_pasteboard(AppKit.NSPasteboard.generalPasteboard())

    async def restore_clipboard(self) -> None:
        if self._saved_clipboard is not None:
            write_pasteboard(AppKit.NSPasteboard.generalPasteboard(), self._saved_clipboard)

    async def release(self) -> None:
        self._saved_clipboard = None
        self._accessibility.release()
        for pid in (pid for pid, must_disable in self._must_disable_tree.items() if must_disable):
            with suppress(AppNotResponding):
                ax.set_attribute(ax.app_element(pid), MANUAL_ACCESSIBILITY, False)

    def _enable_accessibility_tree(self, pid: int) -> None:
        if pid not in self._must_disable_tree:
            app = ax.app_element(pid)
            was_off = not ax.get(app, MANUAL_ACCESSIBILITY)
            is_turned_on = was_off and ax.set_attribute(app, MANUAL_ACCESSIBILITY, True)
            self._must_disable_tree[pid] = is_turned_on

    async def _send_events(
        self,
        events: list[InputEvent],
        post: Callable[[Any], None],
        may_continue: Callable[[], bool],
    ) -> None:
        for gesture in self._event_factory.gestures(events):
            if not may_continue():
                return
            # This loop blocks, so that a cancelled call cannot leave a key or a button down.
            for cg_event in gesture:
                post(cg_event)
                time.sleep(pause_after(cg_event))
            await asyncio.sleep(0)


def _layout() -> DisplayLayout:
    return DisplayLayout(displays())


def _windows_on_screen(layout: DisplayLayout) -> list[Window]:
    """Lists the visible windows of all apps, topmost first, in the coordinates of macOS."""
    shown = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    with objc.autorelease_pool():
        listed = Quartz.CGWindowListCopyWindowInfo(shown, Quartz.kCGNullWindowID) or ()
        return [window for info in listed if (window := _window_from_info(info, layout))]


def _window_from_info(info: Any, layout: DisplayLayout) -> Window | None:
    bounds = info[Quartz.kCGWindowBounds]
    box = Box(*(int(bounds[side]) for side in ("X", "Y", "Width", "Height")))
    kind = layout.window_kind(info[Quartz.kCGWindowLayer], box)
    if not kind or not info[Quartz.kCGWindowAlpha] or min(box.width, box.height) <= 1:
        return None
    number, pid = int(info[Quartz.kCGWindowNumber]), int(info[Quartz.kCGWindowOwnerPID])
    return Window(number, pid, str(info.get(Quartz.kCGWindowName) or ""), box, kind)


def _is_pet_process(pid: int) -> bool:
    """Detects skfiy's pet, which macOS calls Python. The policy must know it as skfiy."""
    with suppress(*PROCESS_ERRORS):
        return not PET_MODULES.isdisjoint(psutil.Process(pid).cmdline())
    return False


def _apps_of(pids: Iterable[int]) -> list[DesktopApp]:
    apps = []
    with objc.autorelease_pool():
        for pid in dict.fromkeys(pids):
            if running := AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(pid):
                program = running.executableURL()
                names = (
                    "skfiy" if _is_pet_process(pid) else running.localizedName(),
                    running.bundleIdentifier(),
                    program and program.path(),
                )
                apps.append(DesktopApp(pid, *(str(name or "") for name in names)))
    return apps


def _front_pid() -> int:
    with objc.autorelease_pool():
        # NSWorkspace learns of a change only while the main thread's run loop turns.
        Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, 0, False)
        front = AppKit.NSWorkspace.sharedWorkspace().frontmostApplication()
        return int(front.processIdentifier()) if front else 0


def _pointer_position() -> Point:
    position = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
    return Point(round(position.x), round(position.y))


def _clipboard_version() -> int:
    return int(AppKit.NSPasteboard.generalPasteboard().changeCount())


def read_pasteboard(board: Any) -> ClipboardItems:
    with objc.autorelease_pool():
        return [
            {
                str(type_name): bytes(data)
                for type_name in item.types()
                if (data := item.dataForType_(type_name)) is not None
            }
            for item in board.pasteboardItems() or ()
        ]


def write_pasteboard(board: Any, items: ClipboardItems) -> None:
    with objc.autorelease_pool():
        new_items = [AppKit.NSPasteboardItem.alloc().init() for _ in items]
        for item, data_by_type in zip(new_items, items, strict=True):
            for type_name, data in data_by_type.items():
                item.setData_forType_(
                    AppKit.NSData.dataWithBytes_length_(data, len(data)), type_name
                )
        board.clearContents()
        if new_items:
            board.writeObjects_(new_items)


def _translate_end_key(events: list[InputEvent]) -> list[InputEvent]:
    """Replaces an End key that precedes typing with Command+Down. On a Mac, End scrolls."""
    if len(events) > 1:
        return [PressKey(Chord("ArrowDown", ("Meta",))) if i in TO_END else i for i in events]
    return events


def _press_menu_item(element: Any, _action: AccessibilityAction, _value: str) -> None:
    ax.perform_action(element, "AXPress")


def _activate_window(window: Window) -> None:
    # Since macOS 14 a process in the background cannot do this through NSRunningApplication.
    if (element := ax.window_element(window)) is not None:
        ax.set_attribute(element, "AXMain", True)
        ax.perform_action(element, "AXRaise")
    ax.set_attribute(ax.app_element(window.pid), "AXFrontmost", True)


def _close_window(window: Window) -> None:
    element = ax.window_element(window)
    for name in ("AXCloseButton", "AXCancelButton"):  # A sheet has only the second.
        if (button := ax.get(element, name)) is not None:
            with suppress(AppNotResponding):  # The app may be asking whether to save.
                ax.perform_action(button, "AXPress")
            return
    raise UnsupportedOperation("the window has no close button")
