"""What the native surface asks of a platform. A back end tries once, and decides nothing.

It lives in a worker process that can be killed, so its methods may block. Every point and box is
in the screen's own units, from the top left corner.
"""

from typing import Literal, Protocol

from msgspec import Struct

from skfiy.model.elements import Box, Point, printable
from skfiy.model.errors import BadInput, suggest
from skfiy.model.intents import Chord


class UnsupportedOperation(Exception):
    """It cannot be done this way, and it is certain that nothing was sent."""


class AppNotResponding(Exception):
    """The app does not answer. What was sent to it may still arrive."""


class DesktopApp(Struct, frozen=True):
    pid: int
    name: str
    id: str = ""
    """Its bundle id, or the class of its windows."""
    program: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, self.id, self.program)))


class Window(Struct, frozen=True):
    id: int
    pid: int
    """0 if that is not known."""
    title: str
    box: Box
    kind: Literal["window", "dialog", "popup", "tooltip"] = "window"
    frame: Box | None = None
    """With its title bar and borders, where `box` leaves those out."""
    is_modal: bool = False


AccessibilityAction = Literal["press", "focus", "select", "set", "reveal"]
"""`select` chooses an option, row or tab; `set` writes a value; `reveal` scrolls to it."""


STATUS_MENU = "status-menu"
"""The `id` of what is in the menu of a status item, on macOS."""


class AccessibilityNode(Struct, omit_defaults=True):
    key: str
    """For `perform`. It never comes to mean another element, but may differ in the next tree."""
    depth: int
    """0 for a window, a dialog, or a menu that stands alone."""
    role: str
    """As in ARIA, and `window`, `text` for a label, `canvas`, `scrollarea`, or else `group`."""
    name: str = ""
    value: str | None = None
    """Of a password field, one bullet for each character."""
    states: frozenset[str] = frozenset()
    """Of: disabled, readonly, checked, mixed, pressed, selected, expanded, collapsed, focused,
    busy, modal, default (the button behind Enter), active (a window), editable, multiline,
    password, terminal, hidden (an item of a closed menu or list), and offscreen (scrolled away)."""
    box: Box | None = None
    verbs: frozenset[AccessibilityAction] = frozenset()
    id: str = ""
    """What its developer calls it."""
    selection: tuple[int, int] | None = None
    """Of the focused field: the characters selected, or twice the caret's place."""
    shortcut: str = ""
    """The keys that set it off, as `spelled` writes them."""


def format_shortcut(chord: Chord) -> str:
    """The same whatever the order of its modifiers."""
    return str(Chord(chord.key, tuple(sorted(chord.modifiers))))


class AccessibilityTree(Struct):
    nodes: list[AccessibilityNode]
    """Each is followed by its descendants. Empty if the app offers no tree."""
    left_out: int = 0
    is_busy: bool = False
    """Whether the app was seen to be computing, just before."""


class RawImage(Struct):
    width: int
    height: int
    pixels: bytes
    layout: str = "RGB"
    """One of Pillow's raw modes, such as `BGRX`. Rows have no padding."""


class DesktopState(Struct, frozen=True):
    screen: Box
    pointer: Point
    front: Window | None
    """The one that has the keyboard."""
    user_input_count: int
    """Grows whenever a person, and not skfiy, uses the keyboard or the pointer."""
    clipboard: int
    """Changes whenever the clipboard does."""


class MouseMove(Struct, tag=True):
    point: Point


class MouseClick(Struct, tag=True):
    point: Point
    button: Literal["left", "right"] = "left"
    count: int = 1


class MouseDrag(Struct, tag=True):
    point: Point
    to: Point


class MouseWheel(Struct, tag=True):
    point: Point
    by: Point
    """About so many pixels; down and right are positive."""


class PressKey(Struct, tag=True):
    chord: Chord


class TypeText(Struct, tag=True):
    text: str
    """Any Unicode. A newline is Enter."""


InputEvent = MouseMove | MouseClick | MouseDrag | MouseWheel | PressKey | TypeText


class Backend(Protocol):
    """A platform's module `backend` gives one from `async def connect()`."""

    async def apps(self) -> list[DesktopApp]:
        """Those with a window."""

    async def windows(self) -> list[Window]:
        """Of all apps, those on screen, the topmost first."""

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        """What shows or can be scrolled to, in at most `limit` nodes. Raises `AppNotResponding`.

        With `menus`, also the items of closed menus and lists. Without `pages`, a `document` is
        listed with nothing in it.
        """

    async def wait(self, pid: int, seconds: float) -> bool:
        """Returns early, and true, if the app has told of a change since its last tree."""

    async def perform(self, pid: int, key: str, verb: AccessibilityAction, value: str) -> None:
        """An accessibility action. It does not wait for a dialog that this opens.

        Raises `UnsupportedOperation`, also for a `focus` that would bring the app to the front.
        """

    async def can_post(self, window: Window, inputs: list[InputEvent]) -> bool:
        """Whether the app is known to take such input from `post`."""

    async def post(self, window: Window, inputs: list[InputEvent]) -> None:
        """Input to that process alone. The real pointer and focus stay as they are."""

    async def send(self, window: Window | None, inputs: list[InputEvent]) -> None:
        """Input through the real pointer and keyboard, meant for `window`."""

    async def activate(self, window: Window) -> None:
        """Asks for it to be raised and given the keyboard."""

    async def close(self, window: Window) -> None:
        """As its close button does."""

    async def capture(self, window: Window | None) -> RawImage:
        """The window's `box`, also where it is covered; or the screen. It may be at any scale.

        Raises `UnsupportedOperation` if the window has gone.
        """

    async def desktop_state(self) -> DesktopState: ...

    async def keep_clipboard(self) -> None:
        """Copies the clipboard, in memory alone."""

    async def restore_clipboard(self) -> None:
        """Puts that copy back, so that it outlasts the worker."""

    async def release(self) -> None:
        """Undoes what the back end itself changed, such as the keymap. It is the last call."""


def find_app(apps: list[DesktopApp], target: str) -> DesktopApp:
    """By its name, id, program or process id."""
    found = [app for app in apps if is_called(app, target)]
    if len(found) > 1:
        pids = ", ".join(str(app.pid) for app in found)
        message = f"{len(found)} running apps are called {target!r}: processes {pids}."
        raise BadInput("bad_target", message, "Give the process id as the target.")
    if not found:
        names = dict.fromkeys(printable(app.name).lower() for app in apps)
        fix = f"{suggest(target, names) if names else ''} To start it, use --launch.".strip()
        raise BadInput("bad_target", f"No app called {target!r} has a window.", fix)
    return found[0]


def is_called(app: DesktopApp, target: str) -> bool:
    names = (app.name, app.id, app.program, str(app.pid))
    return target.strip().casefold() in map(str.casefold, names)
