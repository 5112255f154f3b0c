"""Mouse, touch and drag events, and key events as a US keyboard sends them."""

import asyncio
import math
import string
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from skfiy.model.elements import Point
from skfiy.model.intents import Chord
from skfiy.surfaces.web.chromium.cdp import CdpSession, Json
from skfiy.surfaces.web.engine import (
    Dialogs,
    FileChoice,
    FileChooser,
    InputDelegate,
    MouseButton,
    MoveFingers,
)

MOUSE = "Input.dispatchMouseEvent"
TOUCH = "Input.dispatchTouchEvent"
TOUCH_FROM_MOUSE = "Input.emulateTouchFromMouseEvent"
EMIT_TOUCH = "Emulation.setEmitTouchEventsForMouse"
KEY = "Input.dispatchKeyEvent"
DRAG_COPY = 1
MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_NAMED_KEY_CODES = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Shift": 16,
    "Control": 17,
    "Alt": 18,
    "Escape": 27,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "Insert": 45,
    "Delete": 46,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Meta": 91,
    "ContextMenu": 93,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}
# Each key's code and key code, and the characters that it gives without Shift and with it.
_PRINTING_KEYS = [
    *((f"Key{x.upper()}", ord(x.upper()), x + x.upper()) for x in string.ascii_lowercase),
    *((f"Digit{digit}", 48 + digit, f"{digit}{sign}") for digit, sign in enumerate(")!@#$%^&*(")),
    ("Space", 32, " "),
    ("Semicolon", 186, ";:"),
    ("Equal", 187, "=+"),
    ("Comma", 188, ",<"),
    ("Minus", 189, "-_"),
    ("Period", 190, ".>"),
    ("Slash", 191, "/?"),
    ("Backquote", 192, "`~"),
    ("BracketLeft", 219, "[{"),
    ("Backslash", 220, "\\|"),
    ("BracketRight", 221, "]}"),
    ("Quote", 222, "'\""),
]
_KEYS_BY_CHARACTER = {
    character: (code, key_code, position == 1)
    for code, key_code, characters in _PRINTING_KEYS
    for position, character in enumerate(characters)
}
IS_MAC = sys.platform == "darwin"
_MAC_MOVES = {
    "Meta+ArrowLeft": "moveToLeftEndOfLine",
    "Meta+ArrowRight": "moveToRightEndOfLine",
    "Meta+ArrowUp": "moveToBeginningOfDocument",
    "Meta+ArrowDown": "moveToEndOfDocument",
    "Alt+ArrowLeft": "moveWordLeft",
    "Alt+ArrowRight": "moveWordRight",
}
# On a Mac the menu bar and AppKit handle these keys, so the browser must be told their meaning.
_MAC_COMMANDS = {
    "Meta+a": "selectAll",
    "Meta+c": "copy",
    "Meta+v": "paste",
    "Meta+x": "cut",
    "Meta+z": "undo",
    "Meta+Shift+Z": "redo",
    "Meta+Backspace": "deleteToBeginningOfLine",
    "Alt+Backspace": "deleteWordBackward",
    "Alt+Delete": "deleteWordForward",
    **_MAC_MOVES,
    **{
        keys.replace("+", "+Shift+"): f"{move}AndModifySelection"
        for keys, move in _MAC_MOVES.items()
    },
}


class ChromiumInput(InputDelegate):
    def __init__(self, session: CdpSession, dialogs: Dialogs) -> None:
        self._dialogs = dialogs
        self._drag_data: Json | None = None
        """What the page is dragging, once it has started an HTML drag and drop."""
        self.sent_at = -math.inf
        """When the latest event was sent, on the monotonic clock."""
        self._modifiers = 0
        self._is_mouse_a_finger = False
        self._may_be_zoomed = False
        self._zoom_offset = Point(0, 0)
        """Where the part of the page that a pinch has enlarged begins."""
        self.attach(session)

    def attach(self, session: CdpSession) -> None:
        self._session = session
        session.on({"Input.dragIntercepted": self._on_drag_intercepted})

    @contextmanager
    def holding(self, modifiers: Sequence[str]) -> Iterator[None]:
        downs, ups = _key_events(modifiers)
        for event in downs:
            self._session.send(KEY, **event)
        self._modifiers = sum(MODIFIER_BITS[key] for key in modifiers)
        try:
            yield
        finally:
            self._modifiers = 0
            for event in ups:
                self._session.send(KEY, **event)

    async def move(self, point: Point) -> None:
        await self._dispatch(MOUSE, [_mouse("mouseMoved", point)])

    async def click(self, point: Point, button: MouseButton, count: int) -> None:
        events = [
            _mouse(kind, point, button=button, clickCount=number)
            for number in range(1, count + 1)
            for kind in ("mousePressed", "mouseReleased")
        ]
        await self._dispatch(MOUSE, events)

    async def long_click(self, point: Point, button: MouseButton, seconds: float) -> None:
        try:
            await self._dispatch(
                MOUSE, [_mouse("mousePressed", point, button=button, clickCount=1)]
            )
            await asyncio.sleep(seconds)
        finally:
            released = self._post(
                MOUSE, _mouse("mouseReleased", point, button=button, clickCount=1)
            )
        await self._dialogs.unless_blocked(released)

    async def tap(self, point: Point, count: int) -> None:
        await self._read_zoom_offset()
        await self._dispatch(
            TOUCH, [self._touch("touchStart", point), self._touch("touchEnd")] * count
        )

    async def long_tap(self, point: Point, seconds: float) -> None:
        # The browser recognises a long press only in the touch that it makes of a mouse's events.
        shown = await self._visual_viewport()
        x, y = point.x - shown["offsetX"], point.y - shown["offsetY"]
        at = {"x": round(x * shown["scale"]), "y": round(y * shown["scale"]), "button": "left"}
        self._session.send(EMIT_TOUCH, enabled=True, configuration="mobile")
        self._is_mouse_a_finger = True
        try:
            await self._dispatch(TOUCH_FROM_MOUSE, [{"type": "mousePressed", **at}])
            await asyncio.sleep(seconds)
        finally:
            released = self._post(TOUCH_FROM_MOUSE, {"type": "mouseReleased", **at})
        await self._dialogs.unless_blocked(released)

    @asynccontextmanager
    async def touching(self, *fingers: Point) -> AsyncIterator[MoveFingers]:
        await self._read_zoom_offset()
        self._may_be_zoomed |= len(fingers) > 1
        try:
            await self._dispatch(TOUCH, [self._touch("touchStart", *fingers)])
            yield lambda *to: self._dispatch(TOUCH, [self._touch("touchMove", *to)])
        except BaseException:
            self._session.send(TOUCH, **self._touch("touchCancel"))
            raise
        await self._dispatch(TOUCH, [self._touch("touchEnd")])

    async def wheel(self, point: Point, by: Point) -> None:
        await self._dispatch(MOUSE, [_mouse("mouseWheel", point, deltaX=by.x, deltaY=by.y)])

    async def press(self, chord: Chord) -> None:
        downs, ups = _key_events((*chord.modifiers, chord.key))
        if IS_MAC and (
            command := _MAC_COMMANDS.get("+".join([*sorted(chord.modifiers), chord.key]))
        ):
            downs[-1]["commands"] = [command]
        await self._dispatch(KEY, downs + ups)

    async def insert_text(self, text: str) -> None:
        await self._dispatch("Input.insertText", [{"text": text}])

    async def start_drag(self, point: Point) -> None:
        self._drag_data = None
        self._session.send("Input.setInterceptDrags", enabled=True)
        await self._dispatch(MOUSE, [_mouse("mousePressed", point, button="left", clickCount=1)])

    async def drag_to(self, point: Point) -> None:
        if not self._drag_data:
            await self._dispatch(MOUSE, [_mouse("mouseMoved", point, button="left", buttons=1)])

    async def drag_over(self, point: Point) -> None:
        if data := self._drag_data:
            await self._dispatch_drag(point, data, "dragEnter", "dragOver")

    async def drop(self, point: Point) -> None:
        if data := self._drag_data:
            await self._dispatch_drag(point, data, "dragOver", "drop")

    def cancel_drag(self, start: Point) -> None:
        self._session.send("Input.cancelDragging")
        self._session.send(MOUSE, **_mouse("mouseMoved", start, button="left", buttons=1))

    def end_drag(self, point: Point) -> None:
        release = _mouse("mouseReleased", point, button="left", clickCount=1)
        self._session.send(MOUSE, **release, modifiers=self._modifiers)
        self._session.send("Input.setInterceptDrags", enabled=False)

    async def drop_files(
        self, point: Point, paths: Sequence[str], is_accepted: Callable[[], Awaitable[bool]]
    ) -> None:
        data = {"items": [], "files": paths, "dragOperationsMask": DRAG_COPY}
        await self._dispatch_drag(point, data, "dragEnter", "dragOver", "dragOver")
        await self._dispatch_drag(point, data, "drop" if await is_accepted() else "dragCancel")

    async def _dispatch(self, method: str, events: Iterable[Json]) -> None:
        """Writes all the events at once, so that no key or button can be left down."""
        for answer in [self._post(method, event) for event in events]:
            await self._dialogs.unless_blocked(answer)

    def _post(self, method: str, event: Json) -> Awaitable[Json]:
        self.sent_at = time.monotonic()
        # This waits for the next input, since it would cancel a touch that is still on its way.
        if self._is_mouse_a_finger and method != TOUCH_FROM_MOUSE:
            self._is_mouse_a_finger = False
            self._session.send(EMIT_TOUCH, enabled=False)
        held = {"modifiers": self._modifiers} if self._modifiers else {}
        return self._session.call(method, **held | event)

    async def _visual_viewport(self) -> Json:
        metrics = await self._dialogs.unless_blocked(self._session.call("Page.getLayoutMetrics"))
        shown: Json = metrics["cssVisualViewport"]
        return shown

    async def _read_zoom_offset(self) -> None:
        if self._may_be_zoomed:
            shown = await self._visual_viewport()
            self._zoom_offset = Point(shown["offsetX"], shown["offsetY"])

    def _touch(self, kind: str, *fingers: Point) -> Json:
        left, top = self._zoom_offset
        points = [{"id": id, "x": x - left, "y": y - top} for id, (x, y) in enumerate(fingers)]
        return {"type": kind, "touchPoints": points}

    async def _dispatch_drag(self, point: Point, data: Json, *kinds: str) -> None:
        for kind in kinds:
            await self._dispatch("Input.dispatchDragEvent", [_mouse(kind, point, data=data)])

    def _on_drag_intercepted(self, event: Json) -> None:
        self._drag_data = event["data"]


@dataclass(frozen=True)
class ChromiumFileChooser(FileChooser):
    session: CdpSession
    input_node: int

    async def takes(self) -> FileChoice:
        described = await self.session.call("DOM.describeNode", backendNodeId=self.input_node)
        names = described["node"]["attributes"][::2]
        if "webkitdirectory" in names:
            return "folder"
        return "files" if "multiple" in names else "file"

    async def choose(self, paths: Sequence[str]) -> None:
        await self.session.call("DOM.setFileInputFiles", files=paths, backendNodeId=self.input_node)


def _mouse(kind: str, point: Point, **more: object) -> Json:
    return {"type": kind, "x": point.x, "y": point.y, **more}


def _key_events(keys: Sequence[str]) -> tuple[list[Json], list[Json]]:
    """Returns the events that press the keys one after another, and those that release them."""
    downs, ups, held = [], [], 0
    for key in keys:
        code, key_code, is_shifted = _describe_key(key)
        event: Json = {"key": key, "code": code, "windowsVirtualKeyCode": key_code}
        shift = MODIFIER_BITS["Shift"] if is_shifted else 0
        ups.append({**event, "type": "keyUp", "modifiers": held | shift})
        held |= MODIFIER_BITS.get(key, 0)
        text = "\r" if key == "Enter" else key
        if len(text) == 1 and not held & ~MODIFIER_BITS["Shift"]:
            event["text"] = text
        kind = "keyDown" if "text" in event else "rawKeyDown"
        downs.append({**event, "type": kind, "modifiers": held | shift})
    return downs, ups[::-1]


def _describe_key(key: str) -> tuple[str, int, bool]:
    """Returns a key's code and key code, and whether it is typed with Shift."""
    if len(key) <= 1:
        return _KEYS_BY_CHARACTER.get(key, ("", 0, False))
    code = f"{key}Left" if key in MODIFIER_BITS else key
    return code, _NAMED_KEY_CODES.get(key, 0), False
