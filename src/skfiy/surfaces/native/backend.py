"""The interface between the native surface and a platform's desktop, and its screen geometry.

A backend tries each operation once and makes no decisions. It runs in a worker process that can be
killed, so its methods may block. Points and boxes are in screen units, from the top left corner.
"""

from typing import Literal, Protocol

from msgspec import Struct

from skfiy.model.elements import Box, Point, printable
from skfiy.model.errors import BadInput, suggest
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Chord

STATUS_MENU = "status-menu"
"""The `id` of every node in the menu of a macOS status item."""

WindowKind = Literal["window", "dialog", "popup", "tooltip"]
AccessibilityAction = Literal["press", "focus", "select", "set", "reveal", "seek"]
"""`select` chooses an option or a tab, `set` writes a value, and `reveal` scrolls into view.

`seek` makes later trees include a list's row that has the given text, though it is out of view.
"""


class UnsupportedOperation(Exception):
    """The backend cannot do the operation on this element or window, and sent no input."""


class AppNotResponding(Exception):
    """The app does not respond. Input that was sent to it may still arrive."""


class UnsuitableDisplay(Exception):
    """The X display lacks a required feature. The arguments are an error code and a message."""


class DesktopApp(Struct, frozen=True):
    """A running app that has a window."""

    pid: int
    name: str
    id: str = ""
    """The bundle id on macOS, or the window class on Linux."""
    program: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, self.id, self.program)))

    def matches(self, target: str) -> bool:
        """Tells whether the target is this app's name, id, program or process id."""
        names = (self.name, self.id, self.program, str(self.pid))
        return target.strip().casefold() in map(str.casefold, names)


class Window(Struct, frozen=True):
    """A top-level window on the screen."""

    id: int
    pid: int
    """The process that owns the window, or 0 if that is unknown."""
    title: str
    box: Box
    kind: WindowKind = "window"
    frame: Box | None = None
    """The bounds including the title bar and borders, if `box` excludes them."""
    is_modal: bool = False


class AccessibilityNode(Struct, omit_defaults=True):
    """One element of an app's accessibility tree, in terms that are the same on all platforms."""

    key: str
    """The handle for `Backend.perform`. It is never reused, but may differ in the next tree."""
    depth: int
    """The nesting level, which is 0 for a window, a dialog or a standalone menu."""
    role: str
    """An ARIA role, or one of `window`, `text` (a label), `canvas`, `scrollarea` and `group`."""
    name: str = ""
    value: str | None = None
    """The current value. A password field has one bullet for each character."""
    states: frozenset[str] = frozenset()
    """Any of: disabled, readonly, checked, mixed, pressed, selected, expanded, collapsed, focused,
    focusable, busy, modal, default (the button that Enter presses), active (a window), editable,
    multiline, password, terminal, hidden (in a closed menu or list), offscreen (scrolled out of
    view), popup (a popover) and tickable (an item that may have a tick, though it is unticked)."""
    box: Box | None = None
    actions: frozenset[AccessibilityAction] = frozenset()
    id: str = ""
    """The identifier that the app's developer gave the element."""
    selection: tuple[int, int] | None = None
    """The range of selected characters in the focused field. An empty range is the caret."""
    shortcut: str = ""
    """The keyboard shortcut that activates the element, as `format_shortcut` writes it."""
    number: str = ""
    """A spin button's number, without the prefix, suffix and padding of its `value`."""
    handle: Point | None = None
    """Where a slider can be clicked without changing its value."""
    row: int | None = None
    """The row of a cell, if its table has no elements for rows."""


class AccessibilityTree(Struct):
    """An app's accessibility tree as a flat list."""

    nodes: list[AccessibilityNode]
    """The nodes in depth-first order. The list is empty if the app has no tree."""
    left_out: int = 0
    is_busy: bool = False
    """The app's process was running, not sleeping, just before the tree was read."""


class RawImage(Struct):
    """The uncompressed pixels of a screen capture."""

    width: int
    height: int
    pixels: bytes
    layout: str = "RGB"
    """One of Pillow's raw modes, such as `BGRX`. Rows have no padding."""


class DesktopState(Struct, frozen=True):
    """The state of the pointer, keyboard focus and clipboard, which all apps share."""

    screen: Box
    pointer: Point
    front: Window | None
    """The window that has the keyboard focus."""
    user_input_count: int
    """A counter of the keyboard and pointer events that came from a person, not from skfiy."""
    clipboard_version: int
    """A number that changes whenever the clipboard does."""


class MouseMove(Struct, tag=True):
    point: Point


class MouseClick(Struct, tag=True):
    point: Point
    button: Literal["left", "right"] = "left"
    count: int = 1


class MouseButton(Struct, tag=True):
    """One half of a click."""

    point: Point
    is_down: bool


class MouseDrag(Struct, tag=True):
    point: Point
    to: Point


class MouseWheel(Struct, tag=True):
    point: Point
    by: Point
    """The approximate distance in pixels. Down and right are positive."""


class PressKey(Struct, tag=True):
    chord: Chord


class TypeText(Struct, tag=True):
    text: str
    """Any Unicode text. A newline presses Enter."""


InputEvent = MouseMove | MouseClick | MouseButton | MouseDrag | MouseWheel | PressKey | TypeText


class Backend(Protocol):
    """A platform's desktop. Each platform's `backend` module returns one from `connect()`."""

    async def apps(self) -> list[DesktopApp]:
        """Lists the apps that have a window."""

    async def windows(self) -> list[Window]:
        """Lists the visible windows of all apps, topmost first."""

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        """Reads up to `limit` elements that are visible or can be scrolled to.

        With `menus`, the items of closed menus and lists are included. Without `pages`, a
        `document` is listed with no children. Raises `AppNotResponding`.
        """

    async def wait_for_change(self, pid: int, seconds: float) -> bool:
        """Returns True as soon as the app has reported a change since its tree was last read."""

    async def perform(self, pid: int, key: str, action: AccessibilityAction, value: str) -> None:
        """Performs an accessibility action, without waiting for a dialog that it opens.

        Raises `UnsupportedOperation`, also for a `focus` that would bring the app to the front.
        """

    async def can_post(self, window: Window, events: list[InputEvent]) -> bool:
        """Tells whether the app is known to accept these events from `post`."""

    async def post(self, window: Window, events: list[InputEvent]) -> None:
        """Sends events to the window's process only. The real pointer and focus do not move."""

    async def send(self, window: Window | None, events: list[InputEvent]) -> None:
        """Sends events that are meant for the window through the real pointer and keyboard."""

    async def activate(self, window: Window) -> None:
        """Asks for the window to be raised and given the keyboard focus."""

    async def close(self, window: Window) -> None:
        """Asks the window to close, as its close button does."""

    async def capture(self, window: Window | None) -> RawImage:
        """Captures the screen, or a window's `box` even where it is covered, at any scale.

        Raises `UnsupportedOperation` if the window has gone.
        """

    async def desktop_state(self) -> DesktopState: ...

    async def save_clipboard(self) -> None:
        """Copies the clipboard's contents to memory."""

    async def restore_clipboard(self) -> None:
        """Puts the saved contents back on the clipboard, where they outlast the worker."""

    async def release(self) -> None:
        """Undoes the backend's own changes, such as to the keymap. This is the last call."""


def format_shortcut(chord: Chord) -> str:
    """Formats a shortcut with its modifiers sorted, so that equal shortcuts compare equal."""
    return str(Chord(chord.key, tuple(sorted(chord.modifiers))))


def find_app(apps: list[DesktopApp], target: str) -> DesktopApp:
    """Returns the one app whose name, id, program or process id is the target."""
    found = [app for app in apps if app.matches(target)]
    if len(found) > 1:
        pids = ", ".join(str(app.pid) for app in found)
        message = f"{len(found)} running apps are called {target!r}: processes {pids}."
        raise BadInput("bad_target", message, "Give the process id as the target.")
    if not found:
        fix = Fix("To start it, use {}.", Flag("launch"))
        if names := dict.fromkeys(printable(app.name).lower() for app in apps):
            fix = Fix("{} {}", suggest(target, names), fix)
        raise BadInput("bad_target", f"No app called {target!r} has a window.", fix)
    return found[0]


def centre(box: Box) -> Point:
    return Point(box.x + box.width / 2, box.y + box.height / 2)


def area(box: Box | None) -> float:
    return box.width * box.height if box else 0


def points_between(start: Point, end: Point, steps: int) -> list[Point]:
    """Returns evenly spaced points on a straight line, including both of its ends."""
    dx, dy = end.x - start.x, end.y - start.y
    return [Point(start.x + dx * n / steps, start.y + dy * n / steps) for n in range(steps + 1)]


def contains(box: Box, point: Point) -> bool:
    return box.x <= point.x < box.x + box.width and box.y <= point.y < box.y + box.height


def overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one.x, other.x), max(one.y, other.y)
    right = min(one.x + one.width, other.x + other.width)
    bottom = min(one.y + one.height, other.y + other.height)
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def overlap_ratio(one: Box, other: Box) -> float:
    """Returns the intersection over the union: 1 for equal boxes, and 0 for disjoint ones."""
    shared = area(overlap(one, other))
    return shared / (area(one) + area(other) - shared) if shared else 0


def is_on_same_line(one: Box, other: Box) -> bool:
    return abs(centre(one).y - centre(other).y) < min(one.height, other.height) / 2
