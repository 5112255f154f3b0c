"""The real pointer of an X display."""

import asyncio
from collections.abc import Awaitable, Callable

from Xlib import X

from skfiy.model.elements import Point
from skfiy.surfaces.native.backend import MouseClick, MouseDrag, MouseMove, MouseWheel
from skfiy.surfaces.native.geometry import points_between
from skfiy.surfaces.native.linux.x11 import Server

BUTTONS = {"left": 1, "right": 3}
UP, DOWN, LEFT, RIGHT = 4, 5, 6, 7
PIXELS_A_NOTCH = 60
MAX_NOTCHES = 500
DRAG_STEPS = 12
STEP_SECONDS = 0.015


class Pointer:
    def __init__(self, server: Server) -> None:
        self._server = server

    @property
    def place(self) -> Point:
        found = self._server.root.query_pointer()
        return Point(found.root_x, found.root_y)

    async def use(
        self,
        input: MouseMove | MouseClick | MouseDrag | MouseWheel,
        caught_up: Callable[[], Awaitable[bool]],
    ) -> None:
        self._move(input.point)
        match input:
            case MouseClick():
                self._click(self._button(BUTTONS[input.button]), input.count)
            case MouseWheel(by=by):
                for pixels, back, forth in ((by.y, UP, DOWN), (by.x, LEFT, RIGHT)):
                    notches = min(
                        MAX_NOTCHES, max(bool(pixels), round(abs(pixels) / PIXELS_A_NOTCH))
                    )
                    self._click(self._button(forth if pixels > 0 else back), notches)
            case MouseDrag():
                await self._drag(input.point, input.to, caught_up)

    async def _drag(
        self, start: Point, end: Point, caught_up: Callable[[], Awaitable[bool]]
    ) -> None:
        """A drop is agreed between source and target on the way, so each step waits for the app."""
        button = self._button(BUTTONS["left"])
        self._fake(X.ButtonPress, button)
        try:
            for point in (*points_between(start, end, DRAG_STEPS), Point(end.x + 1, end.y), end):
                self._move(point)
                await caught_up()
                await asyncio.sleep(STEP_SECONDS)
        finally:
            self._fake(X.ButtonRelease, button)

    def _button(self, meaning: int) -> int:
        """A left-handed person's buttons are swapped."""
        mapping = list(self._server.display.get_pointer_mapping())
        return mapping.index(meaning) + 1 if meaning in mapping else meaning

    def _move(self, point: Point) -> None:
        if (x := round(point.x), y := round(point.y)) != self.place:
            self._fake(X.MotionNotify, 0, x=x, y=y)

    def _click(self, button: int, count: int) -> None:
        with self._server.sending():
            for kind in (X.ButtonPress, X.ButtonRelease) * count:
                self._server.display.xtest_fake_input(kind, button)

    def _fake(self, kind: int, detail: int, **place: int) -> None:
        with self._server.sending():
            self._server.display.xtest_fake_input(kind, detail, **place)
