"""Captures an app's windows, and finds where two captures differ."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from skfiy.core.surface import Screenshot
from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import Backend, RawImage, UnsupportedOperation, Window

TILE_SIZE = 8
MAX_SCREENSHOT_SIDE = 2000
JPEG_QUALITY = 70
BACKGROUND_COLOUR = "#3c3f44"
FOCUS_RING_WIDTH = 4
"""The greatest thickness, in pixels, of a caret or a focus ring."""
MIN_CONTRAST = 24
"""The difference between two colour levels that a person can just notice."""
_NOTICEABLE_LEVELS = [255 if level > MIN_CONTRAST else 0 for level in range(256)] * 3
_NONZERO_LEVELS = [255 if level else 0 for level in range(256)]


class WindowCapture(NamedTuple):
    """The pixels of one window, scaled to screen units."""

    window: Window
    image: Image.Image

    def corners_of(self, box: Box, margin: int = 0) -> tuple[int, int, int, int]:
        """Converts a box on the screen to its left, top, right and bottom in the image."""
        left, top = int(box.x - self.window.box.x), int(box.y - self.window.box.y)
        right, bottom = left + int(box.width), top + int(box.height)
        return left - margin, top - margin, right + margin, bottom + margin

    def is_blank(self, box: Box) -> bool:
        darkest, lightest = self.image.crop(self.corners_of(box)).convert("L").getextrema()
        return bool(lightest - darkest < MIN_CONTRAST)  # type: ignore[operator]


class Tile(NamedTuple):
    """A small square of a window's pixels, which is the unit in which captures are compared."""

    window_id: int
    column: int
    row: int

    def neighbours(self, columns: int, rows: int) -> Iterator["Tile"]:
        """Yields the tiles within this many columns and rows, including this one."""
        for column in range(self.column - columns, self.column + columns + 1):
            for row in range(self.row - rows, self.row + rows + 1):
                yield Tile(self.window_id, column, row)


Captures = dict[int, WindowCapture]
"""The captures of an app's windows by window id, topmost first."""


def decode_image(raw: RawImage) -> Image.Image:
    return Image.frombytes("RGB", (raw.width, raw.height), raw.pixels, "raw", raw.layout)


async def capture_windows(backend: Backend, windows: Iterable[Window]) -> Captures:
    """Captures each of the windows that still exists."""
    captures = {}
    for window in windows:
        with suppress(UnsupportedOperation):
            image = decode_image(await backend.capture(window))
            size = max(1, round(window.box.width)), max(1, round(window.box.height))
            if image.size != size:
                image = image.resize(size)
            captures[window.id] = WindowCapture(window, image)
    return captures


def compose_screenshot(captures: Captures, screen: Box) -> Screenshot:
    """Draws the app's windows at their positions on a blank screen, so no other app is shown."""
    size = int(screen.width), int(screen.height)
    canvas = Image.new("RGB", size, BACKGROUND_COLOUR)
    for window, image in reversed(captures.values()):
        canvas.paste(image, (int(window.box.x), int(window.box.y)))
    scale = min(1, MAX_SCREENSHOT_SIDE / max(size))
    if scale < 1:
        canvas = canvas.resize((round(size[0] * scale), round(size[1] * scale)))
    file = io.BytesIO()
    canvas.save(file, "JPEG", quality=JPEG_QUALITY)
    return Screenshot(file.getvalue(), size, scale)


def changed_tiles(
    before: Captures,
    after: Captures,
    masks: Sequence[tuple[int, Box]] = (),
    *,
    ignores_focus_rings: bool = False,
) -> set[Tile]:
    """Returns the tiles that differ. Each mask is a window's id and a box to ignore in it."""
    tiles: set[Tile] = set()
    for id, capture in after.items():
        if id not in before or before[id].image.size != capture.image.size:
            continue
        difference = ImageChops.difference(before[id].image, capture.image)
        if not difference.getbbox():
            continue
        changed = difference.point(_NOTICEABLE_LEVELS).convert("L").point(_NONZERO_LEVELS)
        draw = ImageDraw.Draw(changed)
        for window_id, box in masks:
            if window_id == id:
                draw.rectangle(capture.corners_of(box, margin=FOCUS_RING_WIDTH), fill=0)
        grid = changed.reduce(TILE_SIZE)
        indexes = (index for index, level in enumerate(grid.tobytes()) if level)
        found = {Tile(id, index % grid.width, index // grid.width) for index in indexes}
        if not ignores_focus_rings:
            tiles |= found
            continue
        for region in _connected_regions(found):
            if not _is_caret_or_focus_ring(changed.crop(_corners_around(region))):
                tiles |= region
    return tiles


def bounding_boxes(tiles: set[Tile], captures: Captures) -> list[Box]:
    """Returns one box on the screen around the tiles of each window."""
    boxes = []
    for id, capture in captures.items():
        if in_window := {tile for tile in tiles if tile.window_id == id}:
            left, top, right, bottom = _corners_around(in_window)
            origin = capture.window.box
            boxes.append(Box(origin.x + left, origin.y + top, right - left, bottom - top))
    return boxes


def _connected_regions(tiles: set[Tile]) -> Iterator[set[Tile]]:
    remaining = set(tiles)
    while remaining:
        region, edge = set(), {remaining.pop()}
        while edge:
            region |= edge
            edge = {near for tile in edge for near in tile.neighbours(1, 1)} & remaining
            remaining -= edge
        yield region


def _corners_around(tiles: set[Tile]) -> tuple[int, int, int, int]:
    _, columns, rows = zip(*tiles, strict=True)
    left, top = min(columns) * TILE_SIZE, min(rows) * TILE_SIZE
    return left, top, (max(columns) + 1) * TILE_SIZE, (max(rows) + 1) * TILE_SIZE


def _is_caret_or_focus_ring(changed: Image.Image) -> bool:
    ring = FOCUS_RING_WIDTH
    left, top, right, bottom = changed.getbbox() or (0, 0, 0, 0)
    width, height = right - left, bottom - top
    if min(width, height) <= 2 * ring:
        return width <= ring
    return not changed.crop((left + ring, top + ring, right - ring, bottom - ring)).getbbox()
