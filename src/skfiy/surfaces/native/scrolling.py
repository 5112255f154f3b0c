"""Brings an element into view, through accessibility or with the real wheel."""

import asyncio
from contextlib import suppress

from skfiy.model.elements import Point
from skfiy.surfaces.native.backend import MouseWheel, UnsupportedOperation, centre
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.snapshot import LISTS, UiElement

MAX_TURNS = 15
TURN_SECONDS = 0.05


async def reveal(element: UiElement, monitor: AppMonitor) -> UiElement:
    """Asks the app to scroll to an element, and returns the element as it then is."""
    with suppress(UnsupportedOperation), monitor.own_changes():
        await monitor.backend.perform(monitor.pid, element.node.key, "reveal", "")
        snapshot = await monitor.snapshot()
        monitor.layout_changed_at = snapshot.taken_at
        return snapshot.elements.get(element.id, element)
    return element


def wheel_point(row: UiElement) -> Point | None:
    """Returns where to turn the wheel to reach a row that is scrolled out of its list.

    Other panes are left alone, because the wheel would change a spin button under the pointer.
    """
    pane = next((each for each in row.ancestors() if each.role in LISTS), None)
    return centre(pane.box) if row.has("offscreen") and row.node.box and pane and pane.box else None


async def wheel_to(row: UiElement, monitor: AppMonitor) -> UiElement:
    """Turns the real wheel until the row is in view, and returns the row as it then is."""
    factor = 1.0
    with monitor.own_changes():
        for _ in range(MAX_TURNS):
            if not (point := wheel_point(row)):
                break
            distance = _distance(row, point)
            wheel = MouseWheel(point, Point(0, distance * factor))
            await monitor.backend.send(row.window, [wheel])
            await asyncio.sleep(TURN_SECONDS)
            snapshot = await monitor.snapshot()
            monitor.layout_changed_at = snapshot.taken_at
            row = snapshot.elements.get(row.id, row)
            # A notch moves a number of rows, so its length depends on their height.
            if abs(moved := distance - _distance(row, point)) > abs(distance):
                factor *= abs(distance / moved)
    return row


def _distance(row: UiElement, point: Point) -> float:
    return centre(row.node.box).y - point.y if row.node.box else 0
