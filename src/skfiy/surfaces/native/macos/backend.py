"""The macOS back end."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import Quartz
from msgspec.structs import replace

from skfiy.host.desktop.macos import capture
from skfiy.model.elements import Box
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
)
from skfiy.surfaces.native.macos import ax, clipboard, details, windows
from skfiy.surfaces.native.macos.accessibility import MESSAGE_SECONDS, Accessibility
from skfiy.surfaces.native.macos.calls import answered
from skfiy.surfaces.native.macos.events import Events, pause_after
from skfiy.surfaces.native.macos.menus import menus_of
from skfiy.surfaces.native.macos.person import Person

# Electron builds its tree only for a client that sets this.
ELECTRON_SWITCH = "AXManualAccessibility"
SELECT_ALL = PressKey(Chord("a", ("Meta",)))
TO_END = PressKey(Chord("End")), PressKey(Chord("End", ("Meta",)))


async def connect() -> Backend:
    ax.limit_messages(MESSAGE_SECONDS)
    return Mac()


class Mac:
    def __init__(self) -> None:
        self._accessibility, self._events = Accessibility(), Events()
        self._person = Person()
        self._switched_on: dict[int, bool] = {}
        self._dialogs: dict[int, list[Box]] = {}
        self._menu_keys: dict[Any, str] = {}
        self._kept: clipboard.Items | None = None

    async def apps(self) -> list[DesktopApp]:
        return windows.apps_of(w.pid for w in windows.on_screen() if w.kind in ("window", "dialog"))

    async def windows(self) -> list[Window]:
        """To the window server a sheet is a window like any other. The last tree knows better."""
        return [
            replace(window, kind="dialog")
            if any(ax.is_at(box, window.box) for box in self._dialogs.get(window.pid, ()))
            else window
            for window in windows.on_screen()
        ]

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        with suppress(
            AppNotResponding
        ):  # An app that is still starting; a frozen one is found out next.
            await answered(partial(self._switch_on, pid))
        tree = await self._accessibility.tree(pid, limit, menus, pages)
        self._dialogs[pid] = [n.box for n in tree.nodes if n.role == "dialog" and n.box]
        if not tree.nodes:
            return tree
        await answered(partial(details.add, pid, tree.nodes))
        found: list[tuple[AccessibilityNode, Any]] = await answered(
            lambda: list(menus_of(pid, menus))
        )
        room = max(0, limit - len(tree.nodes))
        for node, element in found[:room]:
            # The menu bar belongs to no window, so only its key can tell that it is the same.
            node.key = self._menu_keys.setdefault(element, f"menu {len(self._menu_keys)}")
            tree.nodes.append(self._accessibility.remember(node, partial(_press, element)))
        tree.left_out += len(found[room:])
        return tree

    async def wait(self, pid: int, seconds: float) -> bool:
        return await self._accessibility.wait(pid, seconds)

    async def perform(self, pid: int, key: str, verb: AccessibilityAction, value: str) -> None:
        await self._accessibility.perform(key, verb, value)

    async def can_post(self, window: Window, inputs: list[InputEvent]) -> bool:
        """A posted click is lost on most views, and so is a shortcut while its app is behind."""
        if not all(isinstance(given, PressKey | TypeText) for given in inputs):
            return False
        is_shortcut = any(
            isinstance(given, PressKey) and "Meta" in given.chord.modifiers and len(inputs) == 1
            for given in inputs
        )
        if is_shortcut and windows.front_pid() != window.pid:
            return False
        return await answered(partial(details.takes_keys, window))

    async def post(self, window: Window, inputs: list[InputEvent]) -> None:
        if len(inputs) > 1 and inputs[0] in (SELECT_ALL, *TO_END):
            # Their shortcuts go through the Edit menu, which is off while the app is behind.
            await answered(partial(details.select, window.pid, inputs[0] == SELECT_ALL))
            inputs = inputs[1:]
        await self._deliver(inputs, partial(Quartz.CGEventPostToPid, window.pid), lambda: True)

    async def send(self, window: Window | None, inputs: list[InputEvent]) -> None:
        person, inputs = self._person, _in_mac_terms(inputs)
        before = person.user_input_count, windows.front_pid()

        def is_undisturbed() -> bool:
            return (person.user_input_count, windows.front_pid()) == before

        # The rest of a text must not land where the person, or another app, has put the focus.
        may_go_on = is_undisturbed if any(isinstance(i, TypeText) for i in inputs) else lambda: True
        await self._deliver(inputs, partial(Quartz.CGEventPost, Quartz.kCGHIDEventTap), may_go_on)

    async def activate(self, window: Window) -> None:
        await answered(partial(_activate, window))

    async def close(self, window: Window) -> None:
        await answered(partial(_close, window))

    async def capture(self, window: Window | None) -> RawImage:
        try:
            picture = await capture(window.id if window else None)
        except Fault:
            # A step may well close a window between its listing and its picture.
            if window and all(each.id != window.id for each in windows.on_screen()):
                raise UnsupportedOperation("the window is no longer on screen") from None
            raise
        return RawImage(picture.width, picture.height, picture.tobytes())

    async def desktop_state(self) -> DesktopState:
        pid = windows.front_pid()
        own = (w for w in await self.windows() if w.pid == pid and w.kind in ("window", "dialog"))
        screen, user_input_count = windows.main_screen(), self._person.user_input_count
        return DesktopState(
            screen, windows.pointer(), next(own, None), user_input_count, clipboard.changes()
        )

    async def keep_clipboard(self) -> None:
        self._kept = clipboard.read()

    async def restore_clipboard(self) -> None:
        if self._kept is not None:
            clipboard.write(self._kept)

    async def release(self) -> None:
        self._kept = None
        self._accessibility.release()
        for pid in (pid for pid, was_off in self._switched_on.items() if was_off):
            with suppress(AppNotResponding):
                ax.put(ax.app(pid), ELECTRON_SWITCH, False)

    def _switch_on(self, pid: int) -> None:
        if pid not in self._switched_on:
            app = ax.app(pid)
            was_off = not ax.get(app, ELECTRON_SWITCH)
            self._switched_on[pid] = was_off and ax.put(app, ELECTRON_SWITCH, True)

    async def _deliver(
        self, inputs: list[InputEvent], post: Callable[[Any], None], may_go_on: Callable[[], bool]
    ) -> None:
        for stroke in self._events.strokes(inputs):
            if not may_go_on():
                return
            # It blocks, so that a cancelled call cannot leave a key or a button down.
            for event in stroke:
                post(event)
                time.sleep(pause_after(event))
            await asyncio.sleep(0)


def _in_mac_terms(inputs: list[InputEvent]) -> list[InputEvent]:
    """Before a text, End is meant to move the caret. On a Mac it only scrolls."""
    if len(inputs) > 1:
        return [PressKey(Chord("ArrowDown", ("Meta",))) if i in TO_END else i for i in inputs]
    return inputs


def _press(element: Any, _verb: AccessibilityAction, _value: str) -> None:
    ax.act(element, "AXPress")


def _activate(window: Window) -> None:
    # Since macOS 14 a process in the background cannot do this through NSRunningApplication.
    if (element := ax.window_element(window)) is not None:
        ax.put(element, "AXMain", True)
        ax.act(element, "AXRaise")
    ax.put(ax.app(window.pid), "AXFrontmost", True)


def _close(window: Window) -> None:
    element = ax.window_element(window)
    for name in ("AXCloseButton", "AXCancelButton"):  # A sheet has only the second.
        if (button := ax.get(element, name)) is not None:
            with suppress(AppNotResponding):  # It may be asking whether to save.
                ax.act(button, "AXPress")
            return
    raise UnsupportedOperation("the window has no close button")
