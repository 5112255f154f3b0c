"""Brings an element into view, through accessibility or with the real wheel."""

import asyncio
import math
from contextlib import suppress

from skfiy.core.surface import StepRefused
from skfiy.model.elements import Point
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import MouseWheel, UnsupportedOperation, centre
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.snapshot import CHOICES, LISTS, AppSnapshot, UiElement

MAX_TURNS = 25
TURN_SECONDS = 0.05


async def reveal(element: UiElement, monitor: AppMonitor) -> UiElement:
    """Asks the app to scroll to an element, and returns the element as it then is."""
    with suppress(UnsupportedOperation), monitor.own_changes():
        await monitor.backend.perform(monitor.pid, element.node.key, "reveal", "")
        snapshot = await monitor.snapshot()
        monitor.layout_changed_at = snapshot.taken_at
        return _same_element(element, snapshot)
    return element


def wheel_point(row: UiElement) -> Point | None:
    """Returns where to turn the wheel to reach a row that is scrolled out of its list.

    Other panes are left alone, because the wheel would change a spin button under the pointer.
    """
    panes = (each for each in row.ancestors() if each.role in LISTS or "seek" in each.node.actions)
    pane = next(panes, None)
    return centre(pane.box) if row.has("offscreen") and row.node.box and pane and pane.box else None


async def wheel_to(row: UiElement, monitor: AppMonitor) -> UiElement:
    """Turns the real wheel until the row is in view, and returns the row as it then is."""
    factor = 1.0
    with monitor.own_changes():
        for _ in range(MAX_TURNS):
            if not (point := wheel_point(row)):
                break
            distance = _distance(row, point)
            wheel = MouseWheel(point, _sideways(row, point) or Point(0, distance * factor))
            await monitor.backend.send(row.window, [wheel])
            await asyncio.sleep(TURN_SECONDS)
            snapshot = await monitor.snapshot()
            monitor.layout_changed_at = snapshot.taken_at
            row = _same_element(row, snapshot)
            # A notch moves a number of rows, so its length depends on their height.
            if abs(moved := distance - _distance(row, point)) > abs(distance):
                factor *= abs(distance / moved)
    return row


def _same_element(element: UiElement, snapshot: AppSnapshot) -> UiElement:
    """Returns the element's new version. A list may have reused a row's widget for another row."""
    current = snapshot.elements.get(element.id, element)
    if (element.role in CHOICES or element.is_inside(*LISTS)) and current.name != element.name:
        reason, fix = "it changed as its list scrolled", "Scroll to it first."
        raise StepRefused(Status.NOT_VISIBLE, reason, fix, may_pass=True)
    return current


def _sideways(cell: UiElement, point: Point) -> Point | None:
    """Returns one notch towards a cell whose row is in view, but whose column is not."""
    box, pane = cell.node.box, cell.parent and cell.parent.box
    if box and pane and abs(_distance(cell, point)) < pane.height / 4:
        return Point(math.copysign(1, centre(box).x - point.x), 0)
    return None


def _distance(row: UiElement, point: Point) -> float:
    return centre(row.node.box).y - point.y if row.node.box else 0
