"""The mouse or fingers, and the keyboard, of one tab: what a person's gestures consist of."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from skfiy.model.elements import Point
from skfiy.model.intents import Chord
from skfiy.surfaces.web.engine import InputDelegate, MouseButton

DRAG_STEPS = 6
DRAG_THRESHOLD = 12
DRAG_OVERSHOOT = 4
"""A sortable list makes room only once the pointer is some pixels past an item's middle."""
TOUCH_SLOP = 15
"""A finger moves this many pixels before the browser scrolls, and stops taking it for a tap."""
REST_SECONDS = 0.12
"""A finger that has rested this long before it lifts does not fling the page onward."""
PINCH_SPAN = 240
"""The greatest distance between the fingers of a pinch, in pixels."""
MIN_PINCH_SPAN = 30

Pause = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Drag:
    """The course of a drag."""

    start: Point
    find_end: Callable[[], Awaitable[Point]]
    """Finds the destination, which may have moved as the drag began."""
    is_exact: bool
    """The pointer must not go past the destination."""
    after_press: Pause
    before_release: Pause

    def path(self, origin: Point, end: Point) -> Iterator[Point]:
        beyond = 1 if self.is_exact else 1 + DRAG_OVERSHOOT / max(math.dist(origin, end), 1)
        for share in (*(step / DRAG_STEPS for step in range(1, DRAG_STEPS)), beyond, 1):
            yield _between(origin, end, share)


class TabInput:
    """The pointer and the keyboard of one tab. On a touch screen, the pointer is a finger."""

    def __init__(self, delegate: InputDelegate, has_touch: bool) -> None:
        self.delegate, self.has_touch = delegate, has_touch
        self._position: Point | None = None

    async def move(self, point: Point) -> None:
        if point == self._position:
            return
        start, self._position = self._position, point
        # jQuery UI activates a menu item that opened under the pointer at the next move, which
        # must not be the move onto another item.
        if start:
            await self.delegate.move(start)
        await self.delegate.move(point)

    async def approach(self, point: Point) -> None:
        """Moves the pointer before a press, unless the screen is a touch screen."""
        if not self.has_touch:
            await self.move(point)

    async def click(self, point: Point, button: MouseButton = "left", count: int = 1) -> None:
        if self.has_touch:
            await self.delegate.tap(point, count)
        else:
            await self.delegate.click(point, button, count)

    async def long_press(self, point: Point, button: MouseButton, seconds: float) -> None:
        if self.has_touch:
            await self.delegate.long_tap(point, seconds)
        else:
            await self.delegate.long_click(point, button, seconds)

    async def press(self, chord: Chord) -> None:
        await self.delegate.press(chord)

    async def type(self, character: str) -> None:
        if character == "\n":
            await self.press(Chord("Enter"))
        # A Tab key would move the focus, and no key gives a character beyond the first plane.
        elif character.isprintable() and ord(character) <= 0xFFFF:
            await self.press(Chord(character))
        else:
            await self.delegate.insert_text(character)

    async def scroll(self, point: Point, by: Point) -> None:
        if not self.has_touch:
            await self.delegate.wheel(point, by)
            return
        if not (distance := math.hypot(*by)):
            return
        stretch = 1 + TOUCH_SLOP / distance
        end = Point(point.x - by.x * stretch, point.y - by.y * stretch)
        async with self.delegate.touching(point) as move_to:
            for step in range(1, DRAG_STEPS + 1):
                await move_to(_between(point, end, step / DRAG_STEPS))
            await asyncio.sleep(REST_SECONDS)

    async def pinch(self, center: Point, scale: float, room: float) -> None:
        """Spreads two fingers by `scale`, side by side and at most `room` pixels apart."""
        wide = min(PINCH_SPAN, max(room, MIN_PINCH_SPAN))
        # Only the start must lie on the target. Fingers that spread may leave it.
        first = wide if scale < 1 else min(wide, max(PINCH_SPAN / scale, MIN_PINCH_SPAN))

        def fingers(span: float) -> tuple[Point, Point]:
            return Point(center.x - span / 2, center.y), Point(center.x + span / 2, center.y)

        steps = 2 * DRAG_STEPS
        async with self.delegate.touching(*fingers(first)) as move_to:
            for step in range(1, steps + 1):
                await move_to(*fingers(first * scale ** (step / steps)))
            await asyncio.sleep(REST_SECONDS)

    async def drag_finger(self, drag: Drag) -> None:
        async with self.delegate.touching(drag.start) as move_to:
            await drag.after_press()
            # The first move's direction decides between scrolling and the page's own gesture.
            end = await drag.find_end()
            origin = _between(drag.start, end, 1 / DRAG_STEPS)
            await move_to(origin)
            for point in drag.path(origin, await drag.find_end()):
                await move_to(point)
            await drag.before_release()

    async def drag_mouse(self, drag: Drag) -> None:
        """Drags in pages that follow the pointer themselves, and in those with drag and drop."""
        point = start = drag.start
        try:
            await self.delegate.start_drag(start)
            await drag.after_press()
            origin = Point(start.x + DRAG_THRESHOLD, start.y)
            await self.delegate.drag_to(origin)
            end = await drag.find_end()
            for point in drag.path(origin, end):
                await self.delegate.drag_to(point)
            await self.delegate.drag_over(end)
            await drag.before_release()
            await self.delegate.drop(end)
        except BaseException:
            point = start  # Releasing the button halfway would drop the item there.
            self.delegate.cancel_drag(start)
            raise
        finally:
            self._position = point
            self.delegate.end_drag(point)


def _between(start: Point, end: Point, share: float) -> Point:
    return Point(start.x + (end.x - start.x) * share, start.y + (end.y - start.y) * share)
