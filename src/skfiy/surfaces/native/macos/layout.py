"""The layout of a Mac's displays and window levels, in the terms that the backend must report.

macOS measures from the corner of the main display, so a display to its left or above it has
negative coordinates. Screen units start at the corner of the box around all the displays.
"""

from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace
from PIL import Image

from skfiy.model.elements import Box, Point
from skfiy.surfaces.native.backend import (
    InputEvent,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    Window,
    WindowKind,
    overlap,
)

Place = TypeVar("Place", Box, Point)
# Levels from CGWindowLevel.h. The Dock and notifications lie from 20 to 23.
MODAL_PANEL, DOCK, MENU_BAR, MENU, HELP, ASSISTIVE = 8, 20, 24, 101, 200, 1500
MAX_MENU_BAR_HEIGHT = 50


@dataclass(frozen=True)
class DisplayLayout:
    """A Mac's displays, by their ids, with their boxes in the coordinates of macOS."""

    displays: dict[int, Box]

    @property
    def origin(self) -> Point:
        boxes = self.displays.values()
        return Point(min(box.x for box in boxes), min(box.y for box in boxes))

    @property
    def screen(self) -> Box:
        """The box around all the displays, in screen units."""
        boxes = [self.from_mac(box) for box in self.displays.values()]
        return Box(0, 0, max(b.x + b.width for b in boxes), max(b.y + b.height for b in boxes))

    def from_mac(self, place: Place) -> Place:
        origin = self.origin
        return place._replace(x=place.x - origin.x, y=place.y - origin.y)

    def to_mac(self, place: Place) -> Place:
        origin = self.origin
        return place._replace(x=place.x + origin.x, y=place.y + origin.y)

    def window_to_mac(self, window: Window) -> Window:
        return replace(window, box=self.to_mac(window.box))

    def event_to_mac(self, event: InputEvent) -> InputEvent:
        if isinstance(event, MouseDrag):
            return MouseDrag(self.to_mac(event.point), self.to_mac(event.to))
        if isinstance(event, MouseMove | MouseClick | MouseWheel):
            return replace(event, point=self.to_mac(event.point))
        return event

    def join(self, images: dict[int, Image.Image]) -> Image.Image:
        """Joins the captures of all the displays, at the scale of the sharpest."""
        scale = max(image.width / self.displays[id].width for id, image in images.items())
        _, _, width, height = (round(side * scale) for side in self.screen)
        canvas = Image.new("RGB", (width, height))
        for id, image in images.items():
            x, y, width, height = (round(side * scale) for side in self.from_mac(self.displays[id]))
            canvas.paste(image.resize((width, height)), (x, y))
        return canvas

    def window_kind(self, level: int, box: Box) -> WindowKind | None:
        """Classifies a window by its level. Returns None for one that is part of the desktop."""
        if level < 0 or DOCK <= level < MENU_BAR or level >= ASSISTIVE:
            return None
        if MENU_BAR <= level < MENU and self._is_bar_or_overlay(box):
            return None
        if MENU < level <= HELP:
            return "tooltip"
        if level == MENU:
            return "popup"
        return "dialog" if level == MODAL_PANEL else "window"

    def _is_bar_or_overlay(self, box: Box) -> bool:
        """Detects the menu bar, its icons, and the clear windows that span a whole display."""
        return any(
            overlap(display, box) == display
            or overlap(display._replace(height=MAX_MENU_BAR_HEIGHT), box) == overlap(display, box)
            for display in self.displays.values()
            if overlap(display, box)
        )
