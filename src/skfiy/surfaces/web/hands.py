"""The pointer and the keyboard of a tab. All of their input is trusted by the page."""

import math
from collections.abc import Awaitable, Callable, Iterable

from skfiy.model.elements import Point
from skfiy.model.intents import Chord
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.frames import Dialogs
from skfiy.surfaces.web.keyboard import key_events
from skfiy.surfaces.web.tab import Tab

MOUSE = "Input.dispatchMouseEvent"
DRAG_STEPS = 6
DRAG_THRESHOLD = 12
OVERSHOOT = 4
"""A sortable list makes room only once the pointer is past an item's middle."""


class Hands:
    def __init__(self, tab: Tab, dialogs: Dialogs, has_touch: bool) -> None:
        self._session, self._dialogs, self._has_touch = tab.session, dialogs, has_touch
        self._position: Point | None = None
        self._dragged: Json | None = None
        tab.session.on({"Input.dragIntercepted": self._on_drag})

    async def _send(self, method: str, events: Iterable[Json]) -> None:
        """Writes them all at once, so that no key or button can be left down."""
        answers = [self._session.ask(method, **event) for event in events]
        for answer in answers:
            await self._dialogs.unless_blocked(answer)

    async def move(self, point: Point) -> None:
        """It sets off from where it rests. jQuery UI takes up a menu item that opened under the
        pointer at the next move, which must not be the move onto another item."""
        if point != self._position:
            way, self._position = (self._position, point), point
            # The browser would merge two moves that are sent together.
            for stop in filter(None, way):
                await self._send(MOUSE, [_mouse("mouseMoved", stop)])

    async def approach(self, point: Point) -> None:
        if not self._has_touch:
            await self.move(point)

    async def click(self, point: Point, button: str = "left", times: int = 1) -> None:
        if self._has_touch and button == "left":
            start: Json = {"type": "touchStart", "touchPoints": [point._asdict()]}
            tap = [start, {"type": "touchEnd", "touchPoints": []}]
            await self._send("Input.dispatchTouchEvent", tap * times)
            return
        events = [
            _mouse(kind, point, button=button, clickCount=count + 1)
            for count in range(times)
            for kind in ("mousePressed", "mouseReleased")
        ]
        await self._send(MOUSE, events)

    async def wheel(self, point: Point, by: Point) -> None:
        await self._send(MOUSE, [_mouse("mouseWheel", point, deltaX=by.x, deltaY=by.y)])

    async def press(self, chord: Chord) -> None:
        await self._send("Input.dispatchKeyEvent", key_events(chord))

    async def insert(self, text: str) -> None:
        await self._send("Input.insertText", [{"text": text}])

    async def type(self, text: str) -> None:
        for character in text:
            if character == "\n":
                await self.press(Chord("Enter"))
            # A Tab key would move the focus, and no key gives a character beyond the first plane.
            elif character.isprintable() and ord(character) <= 0xFFFF:
                await self.press(Chord(character))
            else:
                await self.insert(character)

    async def drag(
        self, start: Point, find_end: Callable[[], Awaitable[Point]], is_exact: bool
    ) -> None:
        """Serves pages that follow the pointer themselves, and those that use drag and drop."""
        self._dragged, point = None, start
        self._session.tell("Input.setInterceptDrags", enabled=True)
        try:
            await self._send(MOUSE, [_mouse("mousePressed", start, button="left", clickCount=1)])
            point = Point(start.x + DRAG_THRESHOLD, start.y)
            await self._carry(point)
            origin, end = point, await find_end()
            beyond = 1 if is_exact else 1 + OVERSHOOT / max(math.dist(origin, end), 1)
            for share in (*(step / DRAG_STEPS for step in range(1, DRAG_STEPS)), beyond, 1):
                point = Point(*(a + (b - a) * share for a, b in zip(origin, end, strict=True)))
                await self._carry(point)
            if self._dragged:
                await self.drop(end, self._dragged)
        except BaseException:
            point = start  # Letting go halfway would drop it there.
            self._session.tell("Input.cancelDragging")
            self._session.tell(MOUSE, **_mouse("mouseMoved", start, button="left", buttons=1))
            raise
        finally:
            self._position = point
            self._session.tell(MOUSE, **_mouse("mouseReleased", point, button="left", clickCount=1))
            self._session.tell("Input.setInterceptDrags", enabled=False)

    async def _carry(self, point: Point) -> None:
        if not self._dragged:
            await self._send(MOUSE, [_mouse("mouseMoved", point, button="left", buttons=1)])

    async def drop(
        self, point: Point, data: Json, is_taken: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """The browser itself would open a file that the page does not take."""

        async def send(kind: str) -> None:
            event = {"type": kind, **point._asdict(), "data": data}
            await self._send("Input.dispatchDragEvent", [event])

        for kind in ("dragEnter", "dragOver", "dragOver"):
            await send(kind)
        await send("drop" if not is_taken or await is_taken() else "dragCancel")

    def _on_drag(self, event: Json) -> None:
        self._dragged = event["data"]


def _mouse(kind: str, point: Point, **more: object) -> Json:
    return {"type": kind, "x": point.x, "y": point.y, **more}
